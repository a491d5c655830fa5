"""Offline reinforcement learning: a policy and its value from a log."""
