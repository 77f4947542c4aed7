"""Roadproof timed beside its peers: `python -m benchmarks [NAME]`."""
