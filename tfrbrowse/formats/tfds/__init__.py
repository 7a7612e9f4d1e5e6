"""A folder that TensorFlow Datasets loads."""
