"""Many payloads at once, and everything that touches TensorFlow."""
