"""A robot that explores among walls."""
