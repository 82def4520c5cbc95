"""What knows nothing of robots."""
