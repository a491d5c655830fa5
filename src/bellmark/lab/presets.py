"""Ready-made set-ups: the lectures' methods and worked examples in their order, and the cliff."""

from typing import Any


def _agent(name: str = "q-learning", **settings: Any) -> dict[str, Any]:
    return {"name": name, "settings": settings}


def _plan(world: str | dict[str, Any], **setup: Any) -> dict[str, Any]:
    return {"world": {"name": world} if isinstance(world, str) else world, "mode": "plan", **setup}


def _learn(world: str | dict[str, Any], *agents: dict[str, Any], **setup: Any) -> dict[str, Any]:
    return _plan(world, mode="learn", agents=list(agents), **setup)


def _trap(**cure: Any) -> dict[str, Any]:
    """A greedy agent that settles for the small reward, beside the same one with a cure."""
    world = {"name": "map", "map": "+1 . S . . +10", "dials": {"gamma": 0.9}}
    greedy: dict[str, Any] = {"learning_rate": 0.5, "exploration": _NO_EXPLORING, "initial_q": "random"}
    # About half of all seeds spring the trap.
    return _learn(world, _agent(**greedy), _agent(**greedy | cure), seed=2, show="q", optimum=False)


def _preset(title: str, hint: str, setup: dict[str, Any]) -> dict[str, Any]:
    return {"title": title, "hint": hint, "setup": setup}


_ONE_UPDATE: dict[str, Any] = {
    "learning_rate": 0.1,
    "initial_q": {"A": {"east": 72}, "B": {"west": 63, "south": 80, "east": 100}},
}
_OLD_POLICY = {"A": "east", "B": "south", "D": "east", "E": "east", "F": "north"}
_CLOCKWISE = {"s1": "east", "s2": "east", "s3": "south", "s4": "west"}
_NO_EXPLORING = {"epsilon": 0}
_UPDATERS = (
    _agent(**_ONE_UPDATE, exploration=_NO_EXPLORING, initial_policy=_OLD_POLICY),
    _agent("sarsa-prediction", **_ONE_UPDATE, epsilon=0, policy=_OLD_POLICY),
)
_CLIFF: dict[str, Any] = {"learning_rate": 0.2, "exploration": {"epsilon": 0.1}}

PRESETS = {
    "value-iteration": _preset(
        "Example 1: value iteration",
        "Step twice: the two cells beside +100 reach 69.64. Click a cell to see why.",
        _plan("lecture", place=3),
    ),
    "extraction": _preset(
        "Policy extraction",
        "Click a cell. One step of look-ahead from V* gives each action a value, and the policy takes the best.",
        _plan("lecture", method="optimum", show="policy", place=8),
    ),
    "policy-iteration": _preset(
        "Policy evaluation and policy iteration",
        "Step once for the values of the random policy, and again to improve it. Go on until nothing changes.",
        _plan("lecture", method="policy-iteration", place=3),
    ),
    "maze": _preset(
        "A maze: values spread from the goal",
        "Play. Each sweep carries the news of the goal one cell further.",
        _plan({"name": "maze", "dials": {"size": 11}}),
    ),
    "model-based": _preset(
        "Model-based learning",
        "Play. The agent counts what happens, and every 100 steps it solves the model that it has counted.",
        _learn("lecture", _agent("model-based", solve_every=100)),
    ),
    "td": _preset(
        "TD learning: the values of a given policy",
        "From random values, each step moves V(s) towards r + γ V(s′). Error is the distance from the exact values.",
        _learn("random-walk", _agent("td", initial_v="random")),
    ),
    "one-update": _preset(
        "Example 2: one Q-learning update",
        "Step once. Q-learning moves Q(A, east) from 72 to 73.8; SARSA, following the old policy, leaves it at 72.",
        _learn("two-by-three", *_UPDATERS, show="q", optimum=False),
    ),
    "six-rooms": _preset(
        "Example 3: six rooms, episode by episode",
        "Run four episodes, and the reward creeps back one room in each. Then steer → and ↓ to find the short cut.",
        _learn("six-rooms", _agent(learning_rate=1, exploration=_NO_EXPLORING, initial_policy=_CLOCKWISE), show="q"),
    ),
    "side-by-side": _preset(
        "Example 4: R, V*, Q and the policy",
        "Entering C pays 100. Switch between V, Q and the policy, and click a room for its rewards.",
        _plan("two-by-three", method="optimum", place=1),
    ),
    "trap": _preset(
        "The exploration trap, and ε-greedy",
        "Both start from the same random values. The greedy agent settles for +1; the one that explores finds +10.",
        _trap(exploration={"epsilon": "linear(1, 0, 500, step)"}),
    ),
    "optimism": _preset(
        "The trap, cured by optimism",
        "Both are greedy. The second believes that every action is worth 10 until it has tried it.",
        _trap(initial_q=10),
    ),
    "bonus": _preset(
        "The trap, cured by an exploration bonus",
        "Both are greedy. The second adds 10/n to an action that it has tried n times.",
        _trap(exploration={"bonus": 10}),
    ),
    "features": _preset(
        "Cat and mouse: learning with features",
        "Play, and watch a few weights learn what a table must learn anew for each position of mouse, cat and cheese.",
        _learn("cat-and-mouse", _agent("linear-q"), optimum=False),
    ),
    "cliff": _preset(
        "The cliff: Q-learning against SARSA",
        "Q-learning finds the shortest path, and keeps falling. SARSA allows for its own exploring, and earns more.",
        _learn("cliff", _agent(**_CLIFF), _agent("sarsa", **_CLIFF), show="policy", optimum=False),
    ),
}
