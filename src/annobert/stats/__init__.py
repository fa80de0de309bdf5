"""Agreement, metrics and intervals, on plain arrays."""
