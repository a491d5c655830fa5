"""Gauss-Seidel value iteration, in an order that starts from the goals."""
