"""The launchers' command lines."""
