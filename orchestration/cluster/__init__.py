"""Postgres storage and Celery workers. Nothing imports this unless the environment asks."""
