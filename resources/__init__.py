"""Dagster resources: the warehouse, and the vault that guards sealed rows."""
