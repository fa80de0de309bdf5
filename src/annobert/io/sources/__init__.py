"""First stage of reading: from a file to numbered rows of text cells."""
