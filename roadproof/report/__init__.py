"""The report that a study publishes, made from its stored tables."""
