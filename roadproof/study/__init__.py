"""Study files: their schema, how they are read, the presets, and drafting new ones."""
