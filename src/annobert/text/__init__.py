"""From a text to the windows of tokens that an encoder reads. Nothing here needs PyTorch."""
