"""Ready-made set-ups: the lectures' methods and worked examples in their order, and the cliff."""

from typing import Any


def _agent(name: str = "q-learning", **settings: Any) -> dict[str, Any]:
    return {"name": name, "settings": settings}


def _preset(title: str, hint: str, world: dict[str, Any], **setup: Any) -> dict[str, Any]:
    return {"title": title, "hint": hint, "setup": {"world": world, "mode": "learn", **setup}}


_ONE_UPDATE: dict[str, Any] = {
    "learning_rate": 0.1,
    "initial_q": {"A": {"east": 72}, "B": {"west": 63, "south": 80, "east": 100}},
}
_OLD_POLICY = {"A": "east", "B": "south", "D": "east", "E": "east", "F": "north"}
_CLOCKWISE = {"s1": "east", "s2": "east", "s3": "south", "s4": "west"}
_NO_EXPLORING = {"epsilon": 0}

_TRAP = {"name": "map", "map": "+1 . S . . +10", "dials": {"gamma": 0.9}}
_TRAPPING_SEED = 2  # about half of all seeds spring the trap
_TRAPPED = _agent(learning_rate=0.5, exploration=_NO_EXPLORING, initial_q="random")
_CLIFF: dict[str, Any] = {"learning_rate": 0.2, "exploration": {"epsilon": 0.1}}

PRESETS = {
    "value-iteration": _preset(
        "Example 1: value iteration",
        "Step twice: the two cells beside +100 reach 69.64. Click a cell to see why.",
        {"name": "lecture"},
        mode="plan",
        place=3,
    ),
    "extraction": _preset(
        "Policy extraction",
        "Click a cell. One step of look-ahead from V* gives each action a value, and the policy takes the best.",
        {"name": "lecture"},
        mode="plan",
        method="optimum",
        show="policy",
        place=8,
    ),
    "policy-iteration": _preset(
        "Policy evaluation and policy iteration",
        "Step once for the values of the random policy, and again to improve it. Go on until nothing changes.",
        {"name": "lecture"},
        mode="plan",
        method="policy-iteration",
        place=3,
    ),
    "maze": _preset(
        "A maze: values spread from the goal",
        "Play. Each sweep carries the news of the goal one cell further.",
        {"name": "maze", "dials": {"size": 11}},
        mode="plan",
    ),
    "model-based": _preset(
        "Model-based learning",
        "Play. The agent counts what happens, and every 100 steps it solves the model that it has counted.",
        {"name": "lecture"},
        agents=[_agent("model-based", solve_every=100)],
    ),
    "td": _preset(
        "TD learning: the values of a startup policy",
        "From random values, each step moves V(s) towards r + γ V(s′). Error is the distance from the exact values.",
        {"name": "random-walk"},
        agents=[_agent("td", initial_v="random")],
    ),
    "one-update": _preset(
        "Example 2: one Q-learning update",
        "Step once. Q-learning moves Q(A, east) from 72 to 73.8; SARSA, following the old policy, leaves it at 72.",
        {"name": "two-by-three"},
        show="q",
        agents=[
            _agent(**_ONE_UPDATE, exploration=_NO_EXPLORING, initial_policy=_OLD_POLICY),
            _agent("sarsa-prediction", **_ONE_UPDATE, epsilon=0, policy=_OLD_POLICY),
        ],
        optimum=False,
    ),
    "six-rooms": _preset(
        "Example 3: six rooms, episode by episode",
        "Run four episodes, and the reward creeps back one room in each. Then steer → and ↓ to find the short cut.",
        {"name": "six-rooms"},
        show="q",
        agents=[_agent(learning_rate=1, exploration=_NO_EXPLORING, initial_policy=_CLOCKWISE)],
    ),
    "side-by-side": _preset(
        "Example 4: R, V*, Q and the policy",
        "Entering C pays 100. Switch between V, Q and the policy, and click a room for its rewards.",
        {"name": "two-by-three"},
        mode="plan",
        method="optimum",
        place=1,
    ),
    "trap": _preset(
        "The exploration trap, and ε-greedy",
        "Both start from the same random values. The greedy agent settles for +1; the one that explores finds +10.",
        _TRAP,
        seed=_TRAPPING_SEED,
        show="q",
        agents=[
            _TRAPPED,
            _agent(learning_rate=0.5, exploration={"epsilon": "linear(1, 0, 500, step)"}, initial_q="random"),
        ],
        optimum=False,
    ),
    "optimism": _preset(
        "The trap, cured by optimism",
        "Both are greedy. The second believes that every action is worth 10 until it has tried it.",
        _TRAP,
        seed=_TRAPPING_SEED,
        show="q",
        agents=[_TRAPPED, _agent(learning_rate=0.5, exploration=_NO_EXPLORING, initial_q=10)],
        optimum=False,
    ),
    "bonus": _preset(
        "The trap, cured by an exploration bonus",
        "Both are greedy. The second adds 10/n to an action that it has tried n times.",
        _TRAP,
        seed=_TRAPPING_SEED,
        show="q",
        agents=[_TRAPPED, _agent(learning_rate=0.5, exploration={"bonus": 10}, initial_q="random")],
        optimum=False,
    ),
    "features": _preset(
        "Cat and mouse: learning with features",
        "Play, and watch a few weights learn what a table must learn anew for each position of mouse, cat and cheese.",
        {"name": "cat-and-mouse"},
        agents=[_agent("linear-q")],
        optimum=False,
    ),
    "cliff": _preset(
        "The cliff: Q-learning against SARSA",
        "Q-learning finds the shortest path, and keeps falling. SARSA allows for its own exploring, and earns more.",
        {"name": "cliff"},
        show="policy",
        agents=[_agent(**_CLIFF), _agent("sarsa", **_CLIFF)],
        optimum=False,
    ),
}
