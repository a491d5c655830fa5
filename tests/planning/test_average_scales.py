import numpy as np
import pandas as pd
import pytest

import bellmark as bm

SCALES = [1e-12, 1e-8, 1e-5, 1e12]


def solved(rows, scale):
    frame = pd.DataFrame(rows, columns=["state", "action", "next_state", "probability", "reward"])
    return bm.solve(bm.MDP.from_frame(frame.assign(reward=frame["reward"] * scale), gamma=0.9), average=True)


@pytest.mark.parametrize("scale", SCALES)
def test_a_ring_pays_once_a_round_whatever_the_unit_and_the_penalties(scale):
    ways = [("on", 1, None), ("stay", 0, 0.002), ("banned", 0, -1e8)]
    rows = [(at, way, (at + move) % 50, 1, pay or float(at == 0)) for at in range(50) for way, move, pay in ways]
    solution = solved(rows, scale)
    assert solution.gain / scale == pytest.approx(1 / 50)
    assert set(solution.policy.values()) == {"on"}


@pytest.mark.parametrize("scale", SCALES)
def test_a_small_gain_beats_ending_and_unequal_gains_are_refused(scale):
    rows = [("a", "stay", "a", 1, 1), ("a", "leave", "b", 1, 5)]
    with pytest.raises(bm.BellmarkError, match="depends on the start"):
        solved([*rows, ("b", "stay", "b", 1, 0.5)], scale)
    assert solved([*rows, ("b", "back", "a", 1, -4)], scale).gain / scale == pytest.approx(1)


@pytest.mark.parametrize("step_reward", [1e-12, 1e-8, 1])
def test_a_small_gain_beside_large_rewards_is_not_taken_for_0(step_reward):
    with pytest.raises(bm.BellmarkError, match="depends on the start"):
        bm.solve(bm.world("cliff", slip=0.1, step_reward=step_reward), average=True)


@pytest.mark.parametrize("seed", range(8))
def test_a_random_model_has_one_answer_at_every_scale(seed):
    rng = np.random.default_rng(seed)
    rows = [
        (state, action, to, chance, rng.normal())
        for state, action in np.ndindex(6, 2)
        for to, chance in zip([(state + 1) % 6, rng.integers(6)], rng.dirichlet([1, 1]), strict=True)
    ]
    usual = solved(rows, 1)
    for scale in SCALES:
        solution = solved(rows, scale)
        assert solution.gain / scale == pytest.approx(usual.gain, abs=1e-8)
        assert solution.choices.tolist() == usual.choices.tolist()
