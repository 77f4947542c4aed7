"""Failures that a user can put right."""


class RoadproofError(Exception):
    """Its message names the file, the place, the cause and the remedy, and needs no traceback."""
