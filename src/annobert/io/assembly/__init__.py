"""Last stage of reading: from rows by role to a Dataset, with an account of the rest."""
