"""How all figures and pages look."""
