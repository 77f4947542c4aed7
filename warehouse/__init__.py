"""DuckDB storage: atomic publishing, fingerprints and the ledger."""
