"""A robot in a trial."""
