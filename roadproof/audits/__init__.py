"""Audits of a study's label and columns, on unsealed rows only. One module per audit."""
