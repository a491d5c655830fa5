import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from learning_cases import same_memory
from pydantic import Field

import bellmark as bm
from bellmark.agents import base as agents
from bellmark.agents.registry import AGENTS

ROOMS = "learn six-rooms --learning-rate 1 --epsilon 0 --initial-policy clockwise.csv"


@pytest.fixture(autouse=True)
def _clockwise(bellmark):
    Path("clockwise.csv").write_text("state,action\ns1,east\ns2,east\ns3,south\ns4,west\ns6,north\n")


def test_the_six_rooms(bellmark):
    shown = bellmark(f"{ROOMS} --episodes 4 --explain 7").out
    assert "Q(s3, south) = 0 + 1 × (0 + 0.8 × 10 - 0) = 8\n" in shown
    assert "Step 8" not in shown
    assert re.search(r"s1 +east +5.12", shown)
    for part in ("learning_rate 1", "at most 1,000 steps", "16 steps and 4", "optimum is 8", "Gap: 2.88 (36.00%)"):
        assert part in shown
    worked = json.loads(bellmark(f"{ROOMS} --episodes 1 --explain 9 --latex --json").out)["explanations"]
    assert len(worked) == 4
    assert worked[3].endswith(r"= 0 + 1 \times (10 + 0.8 \times 0 - 0) = 10 \]")


def test_flags_mean_what_the_python_names_mean(bellmark):
    flags = "--agent sarsa --learning-rate linear(1,0.1,500) --temperature 2 --initial-q -3 --max-episode-steps 30"
    facts = json.loads(bellmark(f"learn lecture {flags} --gamma 0.8 --steps 2e3 --seed 4 --explain 5 --json").out)
    agent = bm.Sarsa(bm.LinearDecay(1, 0.1, 500), bm.Softmax(2), initial_q=-3)
    run = bm.learn(bm.world("lecture"), agent, steps=2000, rng=4, gamma=0.8, max_episode_steps=30)
    assert list(facts["values"].values()) == run.values.tolist()
    assert [point["gap"] for point in facts["curve"]] == run.curve()["gap"].tolist()
    assert facts["optimal_start_value"] - facts["start_value"] == pytest.approx(run.gap)


def test_the_printed_seed_repeats_the_run(bellmark):
    shown = bellmark("learn lecture").out
    assert "1,000,000 steps" in shown
    assert "→" in shown
    assert bellmark(f"learn lecture --seed {re.search(r'seed ([0-9]+)', shown)[1]}").out == shown


def test_a_new_agent_gets_its_flags(bellmark, monkeypatch):
    class Novel(bm.QLearning):
        name = "novel"
        whimsy: int = Field(1, description="How whimsical.")
        careful: bool = True

        @property
        def mood(self):
            return self.whimsy * self.careful

    monkeypatch.setattr(agents, "Novel", Novel, raising=False)
    monkeypatch.setitem(AGENTS, "novel", "base:Novel")
    assert re.search(r"Settings of novel:\s+--whimsy VALUE +How whimsical. Default 1.", bellmark("learn --help").out)
    assert "whimsy 3, careful False" in bellmark("learn cliff --agent novel --whimsy 3 --no-careful --steps 0").out


def test_what_is_said_of_poor_runs_costs_and_predictions(bellmark):
    assert "No reward was ever seen" in bellmark(f"{ROOMS} --steps 3").out
    assert "No reward was ever seen" not in bellmark(f"{ROOMS} --steps 4").out
    assert json.loads(bellmark("learn cliff --steps 0 --json").out)["gap"] == "inf"
    shown = bellmark("learn costs.csv --gamma 0.5 --initial-policy wait.csv --steps 0").out
    assert "exact cost is 4, and the optimum is 3." in shown
    assert "Error: 4," in bellmark("learn costs.csv --gamma 0.5 --agent td --policy wait.csv --steps 0").out
    Path("gain.csv").write_text("state,action,next_state,probability,reward\na,stay,a,1,1\n")
    assert "no exact answer" in bellmark("learn gain.csv --gamma 1 --steps 10").out


def test_resuming_equals_one_run(bellmark):
    bellmark("learn lecture --steps 900 --seed 1 --out whole.npz")
    bellmark("learn lecture --steps 300 --seed 1 --out run.npz")
    bellmark("learn --resume run.npz --steps 300 --out run.npz")
    bellmark("learn lecture --resume run.npz --steps 300 --out run.npz")
    same_memory(bm.load("run.npz"), bm.load("whole.npz"))
    assert "epsilon 0.75" in bellmark("learn --resume run.npz --steps 1 --epsilon 0.75").out
    bellmark("learn lecture --initial-q run.npz --steps 0 --out warm.npz")
    np.testing.assert_array_equal(bm.load("warm.npz").q, bm.load("run.npz").q)


@pytest.mark.parametrize("read", [pd.read_csv, pd.read_parquet])
def test_recording_leaves_the_run_as_it_is(bellmark, read):
    name, command = f"log.{read.__name__[5:]}", "learn lecture --steps 500 --seed 0 --explain 2"
    assert bellmark(f"{command} --record {name}").out == bellmark(command).out
    log, kept = read(name), bm.learn(bm.world("lecture"), steps=500, rng=0, record=True).log
    assert log["state"].tolist() == [f"{row},{column}" for row, column in kept["state"]]
    for column in ("episode", "action", "reward", "terminated", "truncated"):
        assert log[column].tolist() == kept[column].tolist()
    bellmark(f"learn costs.csv --gamma 0.5 --steps 50 --seed 0 --record {name}")
    assert set(read(name)["cost"]) == {2, 3}


def test_play_and_evaluate_a_run_on_a_grid(bellmark):
    bellmark("learn map.txt --steps 1000 --seed 0 --out run.npz")
    assert "return 10; it ended after 3 steps.\n→ → @\n" in bellmark("play run.npz").out
    assert "ran out of time after 1 step.\n→ @ *\n" in bellmark("play run.npz --max-episode-steps 1").out
    assert json.loads(bellmark("play run.npz --episodes 2 --json --out steps.csv").out)["returns"] == [10, 10]
    assert pd.read_csv("steps.csv")["state"].tolist() == ["0,0", "0,1", "0,2"] * 2
    for line, value in (("run.npz", 8.1), ("run.npz --gamma 0.5", 2.5), ("map.txt run.npz --step-reward -1", 6.2)):
        assert json.loads(bellmark(f"evaluate {line} --json").out)["start_value"] == pytest.approx(value)
    assert "undiscounted return: 10 (95% interval 10 to 10)" in bellmark("evaluate run.npz --episodes 5").out


def test_an_id_is_compiled_or_stepped_and_says_which(bellmark):
    shown = bellmark("learn FrozenLake-v1 --steps 1000 --seed 0").out
    assert all(part in shown for part in ("imported and compiled", "Gamma 0.99, at most 100 steps", "Gap:"))
    shown = bellmark("learn Blackjack-v1 --steps 1000 --seed 0 --gamma 1 --out run.npz").out
    assert all(part in shown for part in ("stepped", "Gamma 1,", "no exact gap"))
    assert bellmark("play run.npz --seed 3 --episodes 12").out == bellmark("play run.npz --seed 3 --episodes 12").out
    alone, named = (json.loads(bellmark(f"evaluate {it} run.npz --seed 0 --json").out) for it in ("", "Blackjack-v1"))
    assert alone == named
    assert alone["interval"][0] < alone["mean"] == np.mean(alone["returns"]) < alone["interval"][1]
    assert "1,010 steps" in bellmark("learn --resume run.npz --steps 10").out
    assert "0 steps" in bellmark("learn Blackjack-v1 --steps 0").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn", "Give a problem"),
        ("learn cliff --agent sarsaa", "Did you mean 'sarsa'"),
        ("learn cliff --planning-steps 3", "--planning-steps is not a setting of q-learning. It is for dyna-q"),
        ("learn cliff --epsilon 2", "epsilon is 2"),
        ("learn cliff --latex", "--explain"),
        ("learn cliff --epsilon 0.1 --temperature 1", "Give --temperature or --epsilon"),
        ("learn cliff --initial-q run.npz --out run.npz", "overwrite the input"),
        ("learn cliff --initial-q run.npz --checkpoint run.npz", "overwrite the input"),
        ("play Blackjack-v1", "bellmark learn Blackjack-v1"),
        ("learn costs.csv", "no discount"),
        ("learn cliff --out run.pkl", ".npz"),
        ("learn cliff --record log.npz", ".csv"),
        ("learn cliff --record log.csv --out log.csv", "overwrite"),
        ("learn cliff --record log.xlsx --steps 2e6", "A sheet holds"),
        ("learn CartPole-v1", "needs discrete observations"),
        ("learn Blackjack-v1 --start 3", "--start"),
        ("learn --resume run.npz --agent sarsa", "was learned by q-learning"),
        ("learn --resume run.npz --gamma 0.3", "keeps its --gamma"),
        ("learn --resume run.npz --slip 0.3", "carries its own problem"),
        ("learn windy --resume run.npz", "another problem"),
        ("play costs.csv --on cliff", "not a saved run"),
        ("play absent.npz", "absent.npz"),
        ("play run.npz --episodes 0", "episodes is 0"),
        ("evaluate run.npz --episodes 5 --sweeps 2", "sweeps"),
        ("evaluate run.npz --max-episode-steps 5", "--episodes"),
    ],
)
def test_refusals(bellmark, line, message):
    bm.save(bm.Learner(bm.world("cliff")).result(), "run.npz")
    streams = bellmark(line, status=1)
    assert message in streams.err
    assert streams.out == ""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_prints_and_saves_what_was_learned():
    script = (
        "import signal\nfrom bellmark.cli import main\nsignal.signal(signal.SIGINT, signal.default_int_handler)\nmain()"
    )
    arguments = ["learn", "lecture", "--steps", "1e13", "--out", "run.npz"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, *arguments], **pipes) as process:
        try:
            assert any("of 10,000,000,000,000" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            shown, _ = process.communicate(timeout=60)
        finally:
            process.kill()
    run = bm.load("run.npz")
    assert (process.returncode, run.interrupted) == (130, True)
    assert f"Interrupted after {run.steps:,} steps" in shown
