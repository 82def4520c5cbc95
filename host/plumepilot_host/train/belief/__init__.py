"""Training the belief: gather searches with the present one, fit it to them, and repeat."""
