"""What learning returns, and how it is scored."""
