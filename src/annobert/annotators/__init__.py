"""What the votes say with no model: agreement, the audit and a consensus."""
