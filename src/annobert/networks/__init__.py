"""PyTorch encoders, and the training loop that all networks share."""
