"""Calibration: guided procedures on the robot, and fits that also take a recording. Needs numpy alone."""
