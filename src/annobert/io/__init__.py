"""Reading files into a Dataset, and writing tables."""
