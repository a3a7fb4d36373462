"""Images and labels as people have them."""
