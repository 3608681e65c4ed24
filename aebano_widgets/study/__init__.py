"""Work over many clips."""
