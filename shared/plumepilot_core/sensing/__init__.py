"""From readings to what a search knows."""
