"""What turns the wheels."""
