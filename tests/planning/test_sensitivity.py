import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmark as bm
from bellmark.cli.app import run

COLUMNS = ["state", "action", "next_state", "probability"]
MACHINE = pd.DataFrame(
    [("up", "run", "down", 1, 0), ("down", "wait", "down", 1, 4), ("down", "fix", "up", 1, 3)],
    columns=[*COLUMNS, "cost"],
)


def test_by_hand(tmp_path, capsys):
    # Fixing for c costs 4c/3 in all at γ = 1/2, and waiting once costs 4 + 2c/3. They meet at c = 6.
    # If running costs r, fixing comes to 4 + 2r/3, which meets the 8 of waiting for ever at r = 6.
    solution = bm.solve(bm.MDP.from_frame(MACHINE, gamma=0.5))
    assert solution.regret[1] == pytest.approx([np.nan, 2, 0], nan_ok=True)
    ranges = bm.break_even(solution)
    assert ranges.range("down", "fix") == pytest.approx((-np.inf, 6))
    assert ranges.range("down", "wait") == pytest.approx((2, np.inf))
    assert ranges.to_frame().loc[0, ["high", "above", "above_in"]].tolist() == [pytest.approx(6), "wait", "down"]

    bm.save(MACHINE, tmp_path / "m.csv")
    line = ["solve", str(tmp_path / "m.csv"), "--gamma", "0.5", "--break-even"]
    assert run([*line, "--plot", str(tmp_path / "m.png")]) == 0
    assert "at most 6 (wait in down)" in capsys.readouterr().out
    assert run([*line, "--json", "--state", "down"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["regret"] == {"down": {"wait": pytest.approx(2), "fix": 0}}
    assert facts["break_even"]["down"]["fix"] == ["-inf", pytest.approx(6)]


def test_idling_is_a_rival_at_gamma_one():
    rows = [("a", "idle", "a", 1, 0), ("a", "go", "b", 1, -1), ("b", "leave", "end", 1, 5)]
    mdp = bm.MDP.from_frame(pd.DataFrame(rows, columns=[*COLUMNS, "reward"]), gamma=1)
    assert bm.break_even(bm.solve(mdp)).range("b", "leave") == pytest.approx((1, np.inf))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([(0.9, {}), (1, {}), (1, {"horizon": 3}), (1, {"average": True})]))
def test_the_policy_changes_just_at_each_end(seed, case):
    (gamma, criterion), rng = case, np.random.default_rng(seed)
    targets = 3 if "average" in criterion else 4
    rows = [
        (state, action, target, chance, reward)
        for (state, action), reward in np.ndenumerate(rng.normal(size=(3, 2)))
        for target, chance in enumerate(rng.dirichlet(np.full(targets, 2)))
    ]
    table = pd.DataFrame(rows, columns=[*COLUMNS, "cost" if seed % 2 else "reward"])

    def solved(table):
        return bm.solve(bm.MDP.from_frame(table, gamma=gamma, final=True), **criterion)

    def plan(solution):
        return [solution.at_step(step).policy for step in range(3)] if solution.horizon else solution.policy

    solution = solved(table)
    for row in bm.break_even(solution).to_frame().itertuples():
        for end, outwards in ((row.low, -1e-3), (row.high, 1e-3)):
            probes = [(end - outwards, True), (end + outwards, False)] if np.isfinite(end) else [(1e5 * outwards, True)]
            for amount, same in probes:
                moved = table.copy()
                moved.loc[(table.state == row.state) & (table.action == row.action), table.columns[-1]] = amount
                assert (plan(solved(moved)) == plan(solution)) == same


def test_a_large_model_needs_its_states_named(tmp_path):
    (tmp_path / "map.txt").write_text(("." * 80 + "\n") * 79 + "S" + "." * 78 + "G\n")
    solution = bm.solve(bm.read_model(tmp_path / "map.txt"))
    with pytest.raises(bm.BellmarkError, match="--state"):
        bm.break_even(solution)
    # Into the wall and then east: 0.9 × 0.9, against 0.9 by going east at once.
    assert bm.break_even(solution, states=(79, 78)).range((79, 78), "south") == pytest.approx((-np.inf, 0.09), abs=1e-5)
