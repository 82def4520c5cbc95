"""The plume simulator: scenarios, air, sensors and trials."""
