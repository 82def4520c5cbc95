"""The search of an unknown room by a robot with a lidar, as both `eval` and the robot run it."""
