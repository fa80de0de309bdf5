"""Writing a jury in a form that is quicker to run."""
