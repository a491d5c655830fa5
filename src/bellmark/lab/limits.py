"""How much one request may ask for."""

MAX_REQUEST_BYTES = 1_000_000
MAX_SIDE = 250
MAX_OUTCOMES = 5_000_000
MAX_Q_VALUES = 20_000_000
"""States × actions. A table in which each state has actions of its own has few outcomes, and a vast Q."""
MAX_COUNT = 2**31
MAX_TABS = 12
MAX_KEPT_BYTES = 500_000_000
"""Of all tabs' models and learners together."""
MAX_LEARNER_BYTES = 200_000_000
"""A table grows for as long as it meets new states."""
MAX_JOBS = 4
MAX_SECONDS = 60.0
"""Long enough for a first use, which compiles."""
BURST_SECONDS = 0.04
"""Training at full speed pauses this often, so that the page keeps drawing and can stop it."""
