"""From typed rows to records: derived columns, ids, labels, parts and examples."""
