"""Definitions, jobs, schedules, sensors and the command line."""
