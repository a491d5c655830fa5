"""From the cells of a table to typed columns. It knows no MDP."""
