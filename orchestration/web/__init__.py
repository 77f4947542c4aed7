"""Roadproof's own web server, which `roadproof serve` starts beside Dagster's."""
