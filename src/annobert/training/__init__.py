"""`annobert.train`: splitting, fitting and deciding, in turn."""
