"""Plain arrays to payloads, plots and HTML."""
