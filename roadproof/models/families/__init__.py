"""One module per model family, each defining `FAMILY` (see `roadproof.models.family`)."""
