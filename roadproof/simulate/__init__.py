"""Seeded simulators that write files in published formats, with a known truth."""
