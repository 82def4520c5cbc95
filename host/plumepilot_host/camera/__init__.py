"""An overhead camera: where the robot really went, and what colours things have."""
