"""The Model, the interface behind it, and its folder on disk."""
