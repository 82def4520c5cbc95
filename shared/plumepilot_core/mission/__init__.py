"""A whole search, as the robot, `replay` and `eval` run it."""
