"""Features for linear function approximation."""
