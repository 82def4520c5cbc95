"""The emulated robot's body, what it is built of, and what can go wrong with it."""
