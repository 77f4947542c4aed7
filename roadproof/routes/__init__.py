"""Forecasting manoeuvres from GPS tracks and road frames."""
