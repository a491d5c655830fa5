"""The game of cat and mouse."""
