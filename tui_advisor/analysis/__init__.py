"""Pure functions from stored results to typed records."""
