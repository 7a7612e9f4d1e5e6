"""What a value means: image, tensor, audio, tokens, nested message."""
