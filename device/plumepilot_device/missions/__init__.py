"""What the loop carries out."""
