"""The methods that find an optimal policy."""
