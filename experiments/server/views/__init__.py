"""What the server draws of a running model."""
