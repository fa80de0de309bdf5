"""Second stage of reading: which column plays which role."""
