"""Bellmark as users get it: `make installs`."""
