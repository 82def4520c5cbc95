"""What stops the motors."""
