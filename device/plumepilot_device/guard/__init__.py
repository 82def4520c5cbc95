"""The guard: a process of its own that owns the GPIO pins. It imports no numpy, so that it starts at once."""
