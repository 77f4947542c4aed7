"""Drafting a study for `roadproof new`."""
