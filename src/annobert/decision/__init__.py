"""From held-out predictions to the rules that turn probabilities into labels."""
