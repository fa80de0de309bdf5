"""The Dataset, its classes and its splits. Reading files is in `annobert.io`."""
