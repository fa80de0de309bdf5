"""A whole corpus: scoring it, drawing a sample to label, and measuring how common a class is."""
