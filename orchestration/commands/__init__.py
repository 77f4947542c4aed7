"""What the commands do. Each is imported only when it runs, so `--help` stays quick."""
