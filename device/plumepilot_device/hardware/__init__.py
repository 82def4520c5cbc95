"""The seam between the robot's logic and the machine that it runs on."""
