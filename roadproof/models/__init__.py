"""Features, model families, their fair comparison, calibration and the shipped model."""
