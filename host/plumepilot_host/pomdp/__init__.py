"""Solving POMDPs, and turning a solution into a page of rules."""
