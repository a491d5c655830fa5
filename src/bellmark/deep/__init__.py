"""Deep Q-learning: networks, replay and the update. The only package that imports JAX."""
