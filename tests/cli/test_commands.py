import json
import time
from pathlib import Path

import pytest

import bellmark as bm
from bellmark.cli import progress
from bellmark.worlds.registry import WORLDS


def test_the_lecture(bellmark):
    shown = bellmark("solve lecture").out
    assert all(part in shown for part in ("52.915", "→", "gamma 0.9, slip 0.2, step reward -2", "Start 3,0", "bound"))
    sweeps = bellmark("solve lecture --sweeps 3").out
    assert all(part in sweeps for part in ("V^1", "69.64", "V^3", "38.799", "not the optimum"))


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("map.txt", 8.1),
        ("map.txt --gamma 0.5 --step-reward -1 --reward-on entry", 4),
        ("map.txt --start 0,1 --slip 0.2 --gamma 1 --step-reward -1", 8.75),
        ("map.txt --goal 0,1", 0.9),
        ("costs.csv --gamma 0.9 --method policy-iteration --tol 1e-9", 3),
        ("costs.csv --gamma 1 --horizon 1", 2),
        ("gambler --set heads=0.25 --set target=4 --start 1", 1 / 16),
        ("FrozenLake-v1 --set is_slippery=false", 0.99**5),
        ("FrozenLake-v1 --set is_slippery=false --set map_name=8x8 --gamma 0.5 --start 61", 0.5),
    ],
)
def test_flags_reach_the_model(bellmark, line, value):
    assert json.loads(bellmark(f"solve {line} --json").out)["start_value"] == pytest.approx(value)


@pytest.mark.parametrize("name", WORLDS)
def test_every_world_is_listed_and_shown(bellmark, name):
    assert name in bellmark("worlds").out
    assert "gamma" in json.loads(bellmark("worlds --json").out)[name]["settings"]
    assert name == "cat-and-mouse-large" or "Error bound" in bellmark(f"solve {name}").out


def test_average(bellmark):
    Path("loop.csv").write_text("state,action,next_state,probability,cost\na,go,b,1,1\nb,go,a,1,4\n")
    assert "average cost of 2.5 per step" in bellmark("solve loop.csv --average").out


def test_evaluate_compares_with_the_optimum(bellmark):
    shown = bellmark("evaluate costs.csv wait.csv --gamma 0.9").out
    assert "Start a: cost 20" in shown
    assert "The optimum at the start is 3: the policy costs 17 more." in shown
    answer = json.loads(bellmark("evaluate costs.csv --policy uniform --gamma 1 --sweeps 2 --json").out)
    assert (answer["start_value"], answer["optimal_start_value"], answer["gap"]) == (3.75, 3, 0.75)
    assert "costs inf more" in bellmark("evaluate costs.csv wait.csv --gamma 1").out


def test_a_policy_is_evaluated_where_the_optimum_is_unbounded(bellmark):
    Path("mint.csv").write_text("state,action,next_state,probability,reward\na,mint,a,1,1\na,wait,b,1,2\n")
    output = bellmark("evaluate mint.csv wait.csv --gamma 1")
    assert ("value 2" in output.out, "no optimum" in output.err) == (True, True)


def test_saved_results(bellmark):
    printed = bellmark("solve lecture --json --out result.json").out
    assert Path("result.json").read_text() == printed
    assert "Saved policy.csv" in bellmark("solve lecture --out policy.csv").err
    assert "the policy matches it" in bellmark("evaluate lecture policy.csv").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve lectur", "Did you mean 'lecture'"),
        ("solve absent.csv", "absent.csv"),
        ("solve costs.csv", "--gamma"),
        ("solve costs.csv --gamma 0.9 --slip 0.1", "--slip"),
        ("solve map.txt --set size=3", "no setting 'size'"),
        ("solve cat-and-mouse-large", "29,945,585,729,536 states"),
        ("solve gambler --set heads", "NAME=VALUE"),
        ("solve gambler --slip 0.1", "no setting 'slip'"),
        ("solve lecture --gamma 1.5", "--gamma is 1.5"),
        ("solve lecture --method newton", "no method 'newton'"),
        ("solve CartPole-v1", "no table"),
        ("solve FrozenLake-v1 --slip 0.1", "slip"),
        ("solve absent.csv --out nowhere/result.csv", "Cannot write"),
        ("solve absent.csv --out result.png", "Cannot save"),
        ("solve costs.csv --gamma 0.9 --out costs.csv", "overwrite the input"),
        ("solve \x1b[2J.csv", r"\x1b[2J"),
        ("solve lecture --sweeps 2 --horizon 3", "--sweeps and --horizon ask"),
        ("solve lecture --step-reward inf", "--step-reward is inf"),
        ("solve lecture --tol 1e-20", "Try --tol 1e-"),
        ("solve maze --set size=1501 --out values.xlsx", "A sheet holds"),
        ("evaluate lecture", "Give one policy"),
        ("evaluate lecture wait.csv", "no state 'a'"),
    ],
)
def test_a_refusal_is_one_line_on_standard_error(bellmark, line, message):
    output = bellmark(line, status=1)
    assert output.out == ""
    assert message in output.err
    assert output.err.count("\n") == 1


def test_version_and_usage(bellmark):
    assert bellmark("--version").out == f"bellmark {bm.__version__}\n"
    assert "--gamma" in bellmark("solve lecture --gama 1", status=2).err
    assert "--learning-rate" in bellmark("learn lecture --alpha 1", status=2).err
    assert (
        bellmark("solve lecture --step_reward -1 --sweeps 1e0").out
        == bellmark("solve lecture --step-reward -1 --sweeps 1").out
    )


def test_only_long_work_shows_progress(capsys, monkeypatch):
    def work(report):
        report("value iteration", 0.25)
        time.sleep(0.3)

    monkeypatch.setattr(progress, "QUIET_SECONDS", 60)
    progress.watched(work)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    progress.watched(work)
    assert "value iteration, error about 2.5e-01" in capsys.readouterr().err


def test_a_setting_may_be_a_fraction(bellmark):
    assert bellmark("solve lecture --set slip=1/4 --json").out == bellmark("solve lecture --slip 0.25 --json").out
    assert "slip is '1/0'" in bellmark("solve lecture --set slip=1/0", 1).err


def test_a_match_over_a_horizon_names_it(bellmark):
    bellmark("solve lecture --horizon 1 --out plan.csv")
    assert "The optimum over 1 step at the start" in bellmark("evaluate lecture plan.csv").out
