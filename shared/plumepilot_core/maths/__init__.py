"""Arrays and plane geometry."""
