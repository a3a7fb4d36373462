"""What jobs and saved models share: chains of steps, their artifacts, and running them."""
