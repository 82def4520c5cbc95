"""Anemometers."""
