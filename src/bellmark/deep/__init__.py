"""Deep Q-learning: networks, replay and the update. The only package that imports JAX."""

from bellmark.deep.deep_run import DeepRun
from bellmark.deep.dqn_engine import DQNEngine

__all__ = ["DQNEngine", "DeepRun"]
