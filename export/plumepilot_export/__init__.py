"""Interchange formats, the robot's bundle, and flashing."""
