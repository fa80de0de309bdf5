"""What a trained model makes of texts: scores, a review queue and explanations."""
