"""Ways to drive a robot with a lidar round an unknown room."""
