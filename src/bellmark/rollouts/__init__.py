"""Following a policy without learning, to watch it or to estimate its value."""
