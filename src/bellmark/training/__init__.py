"""Driving an agent: `Learner`, `learn`, `resume` and their engines."""
