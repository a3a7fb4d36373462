"""How alike words are."""
