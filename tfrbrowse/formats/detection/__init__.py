"""Object detection annotations, as the keys of TensorFlow's Object Detection API."""
