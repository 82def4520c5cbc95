"""Scenario files, and one trial's draw from them."""
