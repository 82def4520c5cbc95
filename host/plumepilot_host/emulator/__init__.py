"""An emulated robot: a simulated room behind devices that speak their real bytes."""
