"""Finding images in a finished run."""
