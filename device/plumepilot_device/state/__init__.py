"""What the robot knows of itself."""
