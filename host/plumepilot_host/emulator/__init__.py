"""An emulated robot: a simulated room behind devices that speak their real bytes.

The devices share no code with the robot's drivers, so that a mistake cannot cancel out.
"""
