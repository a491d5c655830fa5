"""Compiling with Numba. No other package imports it."""
