import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmark as bm
from bellmark.cli.app import run


def frame(text):
    return pd.read_csv(io.StringIO(text.replace(" ", "\n")))


def outcomes(advice):
    """{(state, action, next_state): (probability, amount)} of the counted model."""
    rows = advice.mdp.to_frame().itertuples(index=False)
    return {row[:3]: (pytest.approx(row[3]), pytest.approx(row[4])) for row in rows}


@pytest.fixture
def read(tmp_path):
    def call(text, columns=None, **options):
        (tmp_path / "log.csv").write_text(text.replace(" ", "\n"))
        return bm.estimate(bm.read_log(tmp_path / "log.csv", columns=columns), **{"gamma": 0.5} | options)

    return call


@pytest.mark.parametrize("flags", ["terminated FALSE TRUE", "Done no yes", "terminal 0 1"])
def test_counting_by_hand(read, flags):
    name, no, yes = flags.split()
    advice = read(f"state,action,cost,next_state,{name} a,x,1,a,{no} a,x,3,a,{no} a,x,8,b,{yes} c,x,2,b,{yes}")
    assert outcomes(advice) == {("a", "x", "a"): (2 / 3, 2), ("a", "x", "b"): (1 / 3, 8), ("c", "x", "b"): (1, 2)}
    assert advice.mdp.start == {"a": 0.5, "c": 0.5}
    assert advice.behaviour_value == pytest.approx((6 + 2) / 2)  # V(a) = 4 + V(a) / 3


def test_the_next_row_is_of_the_same_episode(read):
    advice = read("episode,state,action,reward 1,a,x,1 2,b,x,2 1,b,x,2 2,a,x,1 1,a,x,9 2,b,x,9")
    assert outcomes(advice) == {("a", "x", "b"): (1, 1), ("b", "x", "a"): (1, 2)}
    assert "2 row(s) at the end" in advice.notes[-1]


@pytest.mark.parametrize(
    ("text", "final"),
    [
        ("state,action,reward,done a,x,1,0 b,x,10,1 a,x,1,0 b,x,10,1", None),
        ("state,action,reward,done a,x,1,0 b,x,10,0 z,,,1 a,x,1,0 b,x,10,0 z,,,1", None),
        ("state,action,reward,next_state,done a,x,1,b,0 b,x,10,,1 a,x,1,b,0 b,x,10,,1", None),
        ("state,action,reward,next_state a,x,1,b b,x,10,z a,x,1,b b,x,10,z", "all"),
        ("episode,state,action,reward 1,a,x,1 1,b,x,10 1,z,, 2,a,x,1 2,b,x,10 2,z,,", ["z"]),
        ("episode,state,action,reward 1,a,x,1 1,b,x,10 2,a,x,1 2,b,x,10", "all"),
    ],
)
def test_ways_to_write_an_ending(read, text, final):
    advice = read(text, final=final)
    assert (advice.start_value, advice.episodes, advice.mdp.start) == (pytest.approx(6), 2, {"a": 1})


def test_a_row_of_units_is_skipped_and_a_column_of_weights_is_noted(read):
    advice = read("episode,state,action,cost,next_state,count -,,,$,, 1,a,x,1,a,7")
    assert advice.steps == 1
    assert "'count' was ignored" in advice.notes[0]


def test_truncation_is_no_ending(read):
    advice = read("state,action,reward,next_state,done,truncated a,x,1,a,0,0 a,x,1,a,1,1 a,x,1,a,0,0")
    assert (advice.start_value, advice.episodes) == (pytest.approx(2), 2)


def test_states_only_arrived_at_are_ambiguous_without_a_column_for_endings(read):
    text = "state,action,cost,next_state" + " a,stay,5,a" * 9 + " a,leave,1,away a,quit,20,over" * 9
    with pytest.raises(bm.BellmarkError, match=r"'away', 'over'.*--final"):
        read(text)
    assert read(text, final="all").policy == read(text, final="away,over").policy == {"a": "leave"}
    for final, unknown in (("none", ["away", "over"]), ("over", ["away"])):
        advice = read(text, final=final)
        assert (advice.policy, advice.unknown_states) == ({"a": "stay"}, unknown)
        assert bm.solve(advice.mdp).policy["a"] == "stay"


def test_mapped_and_spanning_columns(read):
    short = read("s,a,r,s' u,x,1,v v,x,3,u", {"state": "s", "action": "a", "reward": "r", "next_state": "s'"})
    assert outcomes(short) == {("u", "x", "v"): (1, 1), ("v", "x", "u"): (1, 3)}
    text, columns = "y,x,action,loss,next_x,next_y 2,1,go,1,2,1 1,2,go,3,1,2", {"state": ["x", "y"], "cost": "loss"}
    assert outcomes(read(text, columns))[(1, 2), "go", (2, 1)] == (1, 1)
    assert outcomes(bm.estimate(frame(text), gamma=0.5, columns=columns))[(2, 1), "go", (1, 2)] == (1, 3)


def test_whole_numbers_with_gaps_stay_whole():
    advice = bm.estimate(frame("state,action,reward,next_state,done 0,1,1,1,0 1,0,4,,1"), gamma=0.5)
    assert advice.policy == {0: 1, 1: 0}
    assert all(type(state) is int for state in advice.policy)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("state,action,reward a,x,1 a,x,much", {}, "line 3.*'much'"),
        ("state,action,reward,next_state a,x,1, a,x,1,a", {}, "line 2.*next_state is empty"),
        ("episode,state,action,reward 1,a,,1 1,a,x,1", {}, "line 2.*action is empty"),
        ("state,move,reward a,x,1", {}, "no action column.*--columns"),
        ("state,move,reward a,x,1", {"columns": {"action": "mov"}}, "no column 'mov'"),
        ("state,move,reward a,x,1", {"columns": {"actoin": "move"}}, "Did you mean 'action'"),
        ("x,y,action,reward,next_state 1,1,a,1,2", {"columns": {"state": ["x", "y"]}}, "next_state 1"),
        ("state,action,reward a,x,1", {}, "No row shows"),
        ("state,action,reward a,x,1 a,x,1", {"gamma": None}, "no discount"),
        ("state,action,reward a,x,1 a,x,1", {"final": "b"}, "no state 'b'"),
        ("state,action,reward a,x,1 a,x,1", {"reward_range": (2, 3)}, "span the log's 1 to 1"),
    ],
)
def test_refusals(read, text, options, message):
    with pytest.raises(bm.BellmarkError, match=message):
        read(text, **options)


STEP = st.tuples(
    st.integers(0, 3), st.integers(0, 2), st.sampled_from([-7.5, -1, 0, 0, 2]), st.integers(0, 5), st.integers(0, 4)
)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(st.lists(STEP, min_size=1, max_size=25), st.sampled_from([0, 0.9, 1]), st.sampled_from(["reward", "cost"]))
def test_any_log_gives_coherent_advice(steps, gamma, amount):
    log = pd.DataFrame(steps, columns=["state", "action", amount, "next_state", "done"])
    advice = bm.estimate(log.assign(done=log["done"] == 0), gamma=gamma)
    tried = log.groupby(["state", "action"]).size()
    assert set(advice.policy) == set(log["state"])
    assert all(pair in tried for pair in advice.policy.items())
    assert advice.counts[advice.counts > 0].tolist() == tried.tolist()
    assert advice.interval[0] <= advice.start_value <= advice.interval[1]
    assert gamma == 1 or np.isfinite([*advice.interval, advice.behaviour_value]).all()
    assert not np.isnan([advice.behaviour_value, advice.naive_value, *advice.stakes]).any()


def test_a_recorded_run_comes_back_as_advice_and_a_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("model.csv").write_text(
        "state,action,next_state,probability,cost\n=up,run,=up,0.5,1\n=up,run,down,0.5,1\n"
        "down,wait,down,1,9\ndown,[red]fix,=up,1,12\n"
    )

    def call(line):
        assert run(line.split()) == 0
        return capsys.readouterr().out

    call("learn model.csv --gamma 0.5 --steps 5000 --seed 0 --record log.csv")
    facts = json.loads(call("estimate log.csv --gamma 0.5 --json --out a.xlsx --out-model m.csv --plot a.svg"))
    assert facts["policy"] == {"=up": "run", "down": "[red]fix"}
    assert facts["interval"][0] < 6.4 < facts["interval"][1]  # up = 1 + (up + down) / 4 and down = 12 + up / 2
    assert facts["states"]["down"]["runner_up"] == "wait"
    assert json.loads(call("solve m.csv --gamma 0.5 --json"))["start_value"] == pytest.approx(facts["naive_value"])
    assert json.loads(call("evaluate model.csv a.xlsx --gamma 0.5 --json"))["gap"] < 1e-6
    assert "logged behaviour" in Path("a.svg").read_text()
    assert all(part in call("estimate log.csv --gamma 0.5") for part in ("[red]fix", "95%", "This assumes"))


WEEKS = ["new,run,0", "worn,run,5", "worn,fix,9", "new,run,0"]


def dated(read, dates, rows, header="date,state,action,cost"):
    lines = (f"{date},{row}" for date, row in zip(dates, rows, strict=True))
    return read(" ".join([header, *lines]))


@pytest.mark.parametrize("form", ["2024-{:02}-{:02}", "{1:02}/{0:02}/2024", "{}/{}/2024", "{1}.{0}.2024", "{}{:02}"])
def test_a_log_may_have_its_newest_row_first(read, form):
    dates = [form.format(*day) for day in ((1, 20), (1, 27), (2, 3), (2, 10))]
    forwards, backwards = dated(read, dates, WEEKS), dated(read, dates[::-1], WEEKS[::-1])
    expected = {("new", "run", "worn"), ("worn", "run", "worn"), ("worn", "fix", "new")}
    for advice in forwards, backwards:
        assert set(advice.mdp.to_frame().iloc[:, :3].itertuples(index=False, name=None)) == expected
        assert advice.mdp.start == {"new": 1}


def test_machines_side_by_side_or_one_after_another_need_an_episode_column(read):
    with pytest.raises(bm.BellmarkError, match=r"line 3 .* that of the row before.* episode=TITLE"):
        dated(read, [1, 1, 2, 2, 3, 3, 4, 4], WEEKS * 2)
    with pytest.raises(bm.BellmarkError, match=r"line 6 .* before that of the step before"):
        dated(read, [1, 2, 3, 4] * 2, WEEKS * 2)
    rows = [f"{row},{pump}" for row in WEEKS[::-1] for pump in "AB"]
    advice = dated(read, [4, 4, 3, 3, 2, 2, 1, 1], rows, "date,state,action,cost,episode")
    assert (advice.steps, advice.episodes, advice.mdp.start) == (6, 2, {"new": 1})


@pytest.mark.parametrize(
    "dates",
    [
        ["30/12/24", "31/12/24", "01/01/25", "02/01/25"],
        ["30-Dec-24", "31-Dec-24", "01-Jan-25", "02-Jan-25"],
        ["12/31/2024 12:00 AM", "12/31/2024 11:00 AM", "12/31/2024 1:00 PM", "1/1/2025 2:00 AM"],
        ["2024-12-30", "2024-12-31", "2025-01-01", "n/a"],
    ],
)
def test_the_order_is_found_however_dates_are_written(dates):
    log = pd.DataFrame([row.split(",") for row in WEEKS], columns=["state", "action", "cost"]).assign(date=dates)
    assert bm.estimate(log[::-1], gamma=0.5).start_value == bm.estimate(log, gamma=0.5).start_value


def test_dates_that_cannot_be_read_are_not_passed_over_in_silence(read):
    for unread in "abcd", [""] * 4:
        assert "No dates were read" in " ".join(dated(read, unread, WEEKS).notes)
    assert "No dates were read" not in " ".join(dated(read, "1234", WEEKS).notes)


@pytest.mark.parametrize("remark", ["#swapped,,", "Total,,4"])
def test_a_remark_may_have_a_date_and_a_log_two(read, remark):
    plain = dated(read, "1234", WEEKS).start_value
    assert dated(read, "12234", [*WEEKS[:2], remark, *WEEKS[2:]]).start_value == plain
    assert (
        dated(read, ["1,1", "2,2", "3,3", "4,4"], WEEKS, "Date(from),Date(to),state,action,cost").start_value == plain
    )


def test_next_states_show_that_a_log_runs_backwards():
    rows = [("a", "go", 100, "b"), ("b", "go", 10, "c"), ("c", "go", 1, "c")]
    for ordered in (rows, rows[::-1]):
        advice = bm.estimate(pd.DataFrame(ordered, columns=["state", "action", "cost", "next_state"]), gamma=0.9)
        assert advice.mdp.start == {"a": 1}
