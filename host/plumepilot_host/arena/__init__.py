"""A flat world of walls, for robots that explore with a lidar."""
