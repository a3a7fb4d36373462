"""From photographs to the geometry of faces, and from that to words."""
