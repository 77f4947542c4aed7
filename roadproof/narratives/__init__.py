"""Crash narratives: reading them, checking the readings, and drawing collision diagrams."""
