"""Road frames: finding them, placing them on tracks, and encoding each once."""
