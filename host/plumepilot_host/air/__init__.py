"""Wind and gas, with no robot."""
