"""Keywords in XMP and IPTC: reading them, adding ours, and taking ours out again."""
