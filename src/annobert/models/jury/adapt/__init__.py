"""Teaching a trained jury new people or labels, with its encoder untouched."""
