"""Solving the linear system of one policy."""
