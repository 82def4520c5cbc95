"""Rule tables with inputs and outputs of their own."""
