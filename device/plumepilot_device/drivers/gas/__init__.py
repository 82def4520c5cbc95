"""Gas and smoke sensors."""
