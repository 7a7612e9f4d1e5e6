"""The functions behind the public names of the package."""
