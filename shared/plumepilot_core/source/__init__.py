"""Where the source is. Nothing here chooses a move."""
