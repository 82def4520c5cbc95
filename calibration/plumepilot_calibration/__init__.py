"""Calibration procedures and fits, for the robot or a recorded file."""
