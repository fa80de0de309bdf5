"""Training a jury."""
