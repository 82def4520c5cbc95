"""The robot runtime: drivers, the safety gate, the control loop and missions."""
