"""What the folders of all models share."""
