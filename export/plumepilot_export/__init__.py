"""Interchange formats and the robot bundle."""
