"""The what-if page and the explorer: static files that run in a browser with no server."""
