"""From users' files to timed samples, scans and paths."""
