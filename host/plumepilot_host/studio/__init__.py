"""`plumepilot studio`: one local web page over the functions that the commands call."""
