"""From users' track files to routes."""
