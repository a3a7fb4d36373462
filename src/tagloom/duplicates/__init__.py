"""Finding copies, near-copies and bursts."""
