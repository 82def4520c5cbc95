"""robot.toml and its calibration."""
