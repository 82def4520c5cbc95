"""One run of the 50 ms loop."""
