"""From texts to the states of a pretrained encoder."""
