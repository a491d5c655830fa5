"""Recorded experience, read once for every consumer."""
