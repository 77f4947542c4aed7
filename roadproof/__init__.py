"""The Roadproof library: usable from a notebook, and free of Dagster."""
