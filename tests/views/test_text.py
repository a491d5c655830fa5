import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

import bellmark as bm
from bellmark.views.formats import bound, numbers
from bellmark.views.grids import grid_view
from bellmark.views.reports import solution_report
from bellmark.worlds.maps import parse_map


def text(view):
    console = Console(file=io.StringIO(), width=10_000)
    console.print(view)
    return console.file.getvalue()


def words(view):
    """Each line with single spaces and no rules."""
    return [" ".join(line.replace("│", " ").split()) for line in text(view).splitlines()]


def table(*rows, amount="reward", gamma=0.5):
    columns = ["state", "action", "next_state", "probability", amount]
    return bm.MDP.from_frame(pd.DataFrame(rows, columns=columns), gamma=gamma)


@pytest.mark.parametrize(
    ("values", "error", "written"),
    [
        ([1.5, 2, -np.inf], 0, ["1.5", "2.0", "-inf"]),
        ([0.12345678], 1e-3, ["0.123"]),
        ([1, 3e-9, -1e-13], 1e-12, ["1", "3e-09", "0"]),
        ([2e20], 0, ["2e+20"]),
    ],
)
def test_numbers(values, error, written):
    assert numbers(values, error=error) == written


@settings(derandomize=True)
@given(st.floats(1e-300, 1e300))
def test_a_bound_is_never_rounded_down(error):
    assert error <= float(bound(error)) <= 1.1000001 * error


def test_a_grid_shows_values_and_every_tied_arrow():
    mdp = parse_map("S . #\n. . 10", gamma=0.5)
    solution = bm.solve(mdp)
    lines = words(grid_view(mdp, solution.values, solution.best_sets))
    assert {"0 1.25 2.5 ####", "S →↓ ↓", "1 2.5 5 10", "→ → exit"} <= set(lines)


def test_a_grid_gives_up_detail_to_fit():
    solution = bm.solve(parse_map("S" + "." * 28 + "G"))
    assert "0.047" in text(solution_report(solution, width=300))
    assert "→ " * 29 + "*" in words(solution_report(solution, width=80))
    assert "→" * 29 + "*" in words(solution_report(solution, width=40))
    assert "0,0 east 0.047101" in words(solution_report(solution, width=20))


@pytest.mark.parametrize("name", ["lecture", "cliff", "windy"])
@pytest.mark.parametrize("width", [40, 60, 80, 100])
def test_a_grid_keeps_to_its_width(name, width):
    solution = bm.solve(bm.world(name, slip=0.1))
    lines = text(grid_view(solution.mdp, solution.values, solution.best_sets, width=width)).splitlines()
    assert max(len(line) for line in lines if "only" not in line) <= width


def test_a_table_of_costs():
    mdp = table(
        ("a", "x", "end", 1, 2), ("a", "y", "end", 1, 2), *[("a", "z", "end", 0.333, 3)] * 3, amount="cost", gamma=0.5
    )
    lines = words(solution_report(bm.solve(mdp)))
    assert {"state action cost", "a x (tied: y) 2", "end (terminal) 0", "Start a: cost 2"} <= set(lines)
    assert lines[1].startswith("Discounted cost, gamma 0.5.")
    assert "Terminal states (no actions): end" in lines
    assert lines[-1].startswith("Note: Probabilities were rescaled")


def test_a_long_table_is_abridged_but_keeps_the_start():
    lines = words(solution_report(bm.solve(bm.world("random-walk", size=999))))
    assert len(lines) < 60
    assert "500 walk 0.500" in lines
    assert any(line.startswith("41 of 1,001 states") for line in lines)


def test_labels_stay_text():
    shown = text(solution_report(bm.solve(table(("[red]a[/b]", ":smile:", "\x1b[2J\n", 1, 1))), title="[/x]\x07"))
    assert all(part in shown for part in ("[red]a[/b]", ":smile:", r"\x1b[2J\n", r"[/x]\x07"))
    assert "\x1b" not in shown


def test_sweeps_are_marked_and_abridged():
    mdp = table(("a", "stay", "a", 1, 1))
    assert "a 0 1 1.5 1.75 stay" in words(solution_report(bm.solve(mdp, sweeps=3)))
    many = text(solution_report(bm.solve(mdp, sweeps=50)))
    assert ("V^49" in many, "V^20" in many, "not the optimum" in many) == (True, False, True)
    assert "V^0 = 0" in text(solution_report(bm.solve(mdp, sweeps=0)))


def test_a_horizon_has_a_policy_per_step():
    mdp = table(("a", "keep", "a", 1, 1), ("a", "sell", "end", 1, 5), gamma=1)
    assert "a keep keep sell 7" in words(solution_report(bm.solve(mdp, horizon=3)))
    assert "Step 1 (1 left)" in words(solution_report(bm.solve(bm.world("lecture"), horizon=2)))
