"""The agents: a file for each algorithm, with its settings and its update."""
