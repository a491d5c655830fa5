"""Examples 2 and 3 of the lectures, number for number, and how updates are explained."""

import numpy as np
import pytest
from learning_cases import STEADY, table, tangle

import bellmark as bm

MOVES = "A east B, A south D, B west A, B south E, B east C, D north A, E north B"
GRID = table([(*move.split(), 1, 0) for move in MOVES.split(", ")], 0.9)
KNOWN = {"A": {"east": 72, "south": 0}, "B": {"west": 63, "south": 80, "east": 100}}
CLOCKWISE = {"s1": "east", "s2": "east", "s3": "south", "s4": "west"}


def initial_q():
    return np.array([[KNOWN.get(state, {}).get(action, 0) for action in GRID.actions] for state in GRID.states], float)


def q_of(learner, mdp, state, action):
    return learner.q[mdp.states.index(state), mdp.actions.index(action)]


def test_one_q_learning_update():
    learner = bm.Learner(GRID, bm.QLearning(learning_rate=0.1, initial_q=initial_q(), initial_policy={"B": "south"}))
    update = learner.step("east")
    assert (update.old, update.new) == (72, pytest.approx(73.8))
    assert bm.explain(update).splitlines() == [
        "Step 1: from A, east leads to B and pays 0.",
        "Q(A, east) = 72 + 0.1 × (0 + 0.9 × 100 - 72) = 73.8",
    ]
    assert bm.explain(update, "latex").splitlines()[1] == (
        r"\[ Q(\text{A}, \text{east}) = 72 + 0.1 \times (0 + 0.9 \times 100 - 72) = 73.8 \]"
    )
    assert learner.policy["B"] == "east"
    learner.replay([("A", "east", 0, "B")] * 300)
    assert q_of(learner, GRID, "A", "east") == pytest.approx(90)


def test_sarsa_on_the_old_policy_leaves_the_value():
    learner = bm.Learner(GRID, bm.Sarsa(learning_rate=0.1, initial_q=initial_q()))
    update = learner.observe("A", "east", 0, "B", next_action="south")
    assert bm.explain(update).endswith("Q(A, east) = 72 + 0.1 × (0 + 0.9 × 80 - 72) = 72")


@pytest.mark.parametrize("seed", range(5))
def test_six_rooms_episode_by_episode(seed):
    rooms = bm.world("six-rooms")
    learner = bm.Learner(rooms, bm.QLearning(learning_rate=1, epsilon=0, initial_policy=CLOCKWISE), rng=seed)
    for expected in ([0, 0, 0, 10], [0, 0, 8, 10], [0, 6.4, 8, 10], [5.12, 6.4, 8, 10]):
        learner.run(episodes=1)
        assert [q_of(learner, rooms, *pair) for pair in CLOCKWISE.items()] == pytest.approx(expected)
    assert (learner.steps, learner.policy["s2"]) == (16, "east")
    assert learner.result().gap == pytest.approx(8 - 5.12)

    assert learner.step().action == "east"
    assert learner.step("south").new == 10
    assert learner.policy["s2"] == "south"
    run = learner.run(episodes=1)
    assert (q_of(learner, rooms, "s1", "east"), run.gap) == (8, 0)


@pytest.mark.parametrize("name", ["q-learning", "expected-sarsa", "double-q-learning", "dyna-q", "monte-carlo", "td"])
@pytest.mark.parametrize("amount", ["reward", "cost"])
def test_the_arithmetic_that_is_shown_gives_the_result_that_is_shown(name, amount):
    learner = bm.Learner(tangle(amount=amount), name, rng=0)
    sums = [line.split(" = ")[1:] for _ in range(60) for line in bm.explain(learner.step()).splitlines() if "=" in line]
    assert len(sums) > 10
    for working, result in sums:
        shown = [eval(text.replace("×", "*").replace("−", "-")) for text in (working, result)]
        assert shown[0] == pytest.approx(shown[1], abs=2e-4)


def test_an_accumulated_trace_shows_as_a_factor():
    agent = bm.SarsaLambda(learning_rate=0.5, trace_decay=1, traces="accumulating")
    learner = bm.Learner(table([("a", "stay", "a", 1, 1)], 0.5), agent)
    learner.step()
    assert "= 0.5 + 0.5 × 1.5 × (1 + 0.5 × 0.5 - 0.5) = 1.0625" in bm.explain(learner.step())


def test_labels_stay_text():
    update = bm.Learner(table([("50%_$\x1b", "a&b", "end", 1, 1)], 0.9), bm.QLearning(**STEADY)).step()
    assert "\x1b" not in bm.explain(update)
    assert r"Q(\text{50\%\_\$\textbackslash{}x1b}, \text{a\&b})" in bm.explain(update, "latex")
    with pytest.raises(bm.BellmarkError, match="'html'"):
        bm.explain(update, "html")
