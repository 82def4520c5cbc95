"""Where the robot is, and where it can go."""
