"""First set-up: writing a robot.toml, and checking the robot against it."""
