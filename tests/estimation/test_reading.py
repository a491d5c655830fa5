"""Logs that are easy to misread."""

import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import bellmark as bm
from bellmark.cli.app import run
from bellmark.data.log_steps import read_steps
from bellmark.views.advice import advice_report


def toy():
    """In state 0 `stop` pays 1 and ends, and `push` leads to 1, where `cash` pays 3 and ends."""
    rows = [(0, 0, "stop", 1, True), (1, 0, "push", 0, False), (1, 1, "cash", 3, True)]
    rows = [(2 * repeat + episode, *rest) for repeat in range(30) for episode, *rest in rows]
    return pd.DataFrame(rows, columns=["episode", "state", "action", "reward", "terminated"])


def fleet(title):
    rows = [(unit, state, "run", cost) for _ in range(20) for unit, state, cost in [(0, "cheap", 1), (1, "dear", 9)]]
    return pd.DataFrame(rows, columns=[title, "state", "action", "cost"])


def lives(last_rewards):
    rows = [(unit, "up", "run", reward) for unit, last in enumerate(last_rewards) for reward in (1, 2, 1, 2, last)]
    return pd.DataFrame(rows, columns=["episode", "state", "action", "reward"])


@pytest.fixture
def worth(tmp_path):
    def call(log, columns=None, **options):
        log.to_csv(tmp_path / "log.csv", index=False)
        return bm.estimate(bm.read_log(tmp_path / "log.csv", columns=columns), gamma=0.9, **options).naive_value

    return call


@pytest.mark.parametrize(
    "titles",
    [
        "episode_id observations actions rewards terminations",
        "trajectory obs action reward dones",
        "ep s a r is_terminal",
    ],
)
def test_titles_in_common_use(worth, titles):
    assert worth(toy().set_axis(titles.split(), axis=1)) == pytest.approx(2.7)


def test_a_timeout_is_no_ending(worth):
    log = pd.DataFrame({"obs": 0, "actions": 0, "rewards": 1, "next_obs": 0, "dones": [0, 1], "timeouts": [0, 1]})
    assert worth(log) == pytest.approx(10)


@pytest.mark.parametrize("padding", [0, None])
def test_rlds_closes_an_episode_with_its_last_observation(worth, padding):
    rows = [
        (0, 1, 1, 1, 0, 0),
        (1, 1, 3, 0, 0, 0),
        (2, 0, padding, 0, 1, 1),
        (0, 1, 1, 1, 0, 0),
        (1, 0, padding, 0, 1, 0),
    ]
    log = pd.DataFrame(rows, columns=["observation", "action", "reward", "is_first", "is_last", "is_terminal"])
    assert worth(log) == pytest.approx(1 + 0.9 * 3)


def test_the_parts_of_a_state_are_numbers_too(worth):
    log = toy().rename(columns={"state": "age"}).assign(site="north")
    log[["next_age", "next_site"]] = log.groupby("episode")[["age", "site"]].shift(-1)
    assert worth(log, {"state": ["age", "site"]}) == pytest.approx(2.7)
    log.loc[4, "site"] = "North"
    with pytest.raises(bm.BellmarkError, match=r"line 6.*'North' looks like a slip for 'north'"):
        worth(log, {"state": ["age", "site"]})


@pytest.mark.parametrize("stray", ["PUSH", "push.", "pu sh", "**push**", "psuh"])
def test_a_stray_spelling_is_refused(worth, stray):
    log = toy()
    log.loc[1, "action"] = stray
    with pytest.raises(bm.BellmarkError, match=f"line 3 .*{re.escape(stray)}. looks like a slip for 'push'"):
        worth(log)


@pytest.mark.parametrize(("states", "reached"), [([0.1, 0.3], [0.1 + 0.2, 0.1]), (["new", "0.5"], ["0.50", "new"])])
def test_a_number_that_is_nearly_another_is_no_ending(worth, states, reached):
    with pytest.raises(bm.BellmarkError, match="only ever arrived at, but it is nearly"):
        worth(pd.DataFrame({"state": states, "action": "run", "cost": 1, "next_state": reached}), final="all")


def test_next_states_that_are_all_spelt_otherwise_are_refused(worth):
    log = pd.DataFrame({"state": ["new", "worn"] * 9, "action": "run", "cost": 1, "next_state": ["Worn", "New"] * 9})
    with pytest.raises(bm.BellmarkError, match="looks like a slip"):
        worth(log, final="all")


@pytest.mark.parametrize(
    "labels",
    [
        ["a"] * 90 + ["A"] * 15,
        ["run", "RUN"] * 9,
        ["s1"] * 50 + ["s11"],
        ["X-O-"] * 50 + ["XO--", "-XO-", "-X-O", "X--O"],
        ["XO.."] * 50 + ["XO.X", "X.O.", "XOO."],
    ],
)
def test_labels_that_really_differ_are_kept(labels):
    steps = read_steps(pd.DataFrame({"state": labels, "action": labels, "reward": 1}), "none")
    assert set(steps.states) == set(steps.actions) == set(labels)


@pytest.mark.parametrize("title", ["Bus_ID", "patientId", "machine", "Serial No.", "Aircraft", "asset_tag"])
def test_a_units_id_is_mapped_or_dismissed(worth, title):
    with pytest.raises(bm.BellmarkError, match=f"line 3 .*episode={title};.*episode=none"):
        worth(fleet(title))
    assert worth(fleet(title), {"episode": title}, start="cheap") == pytest.approx(10)
    assert worth(fleet(title), {"episode": None}) == pytest.approx((1 + 0.9 * 9) / (1 - 0.81))


def test_episodes_that_are_numbered_per_unit(worth):
    log = fleet("unit").assign(episode=1)
    with pytest.raises(bm.BellmarkError, match=r"episode=unit,episode;.*episode=episode"):
        worth(log)
    assert worth(log, {"episode": ["unit", "episode"]}) == pytest.approx((10 + 90) / 2)


def test_dismissing_on_the_command_line(tmp_path, capsys):
    fleet("Bus_ID").assign(failed=[True] + [False] * 39).to_csv(path := tmp_path / "log.csv", index=False)
    command = ["estimate", str(path), "--gamma", "9/10", "--columns", "episode=none"]
    assert run(command) != 0
    assert "terminated=none" in capsys.readouterr().err
    assert run([*command, "--columns", "terminated=none"]) == 0


def test_columns_that_change_nothing_need_no_dismissing(worth):
    log = toy().assign(id=range(90), step_id=[0, 0, 1] * 30, user_id=lambda log: log.episode // 7, seed=3)
    log = log.assign(not_done=~log.terminated, success=log.reward == 0, end_time="12:30", unit_cost=[1, 2] * 45)
    assert worth(log) == worth(log.drop(columns="episode")) == pytest.approx(2.7)


@pytest.mark.parametrize("marks", [(False, True), ("", "x")])
def test_a_column_that_looks_like_endings_is_mapped_or_dismissed(worth, marks):
    log = toy().assign(absorbing=lambda log: np.where(log.terminated, marks[1], marks[0])).drop(columns="terminated")
    with pytest.raises(bm.BellmarkError, match=r"line 2 .*terminated=absorbing"):
        worth(log)
    assert worth(log, final="last") == pytest.approx(2.7)


@pytest.mark.parametrize("last_rewards", [[-200] * 10, [1] * 9 + [-200], [4] * 10])
def test_unusual_last_rows_are_not_left_out_in_silence(worth, last_rewards):
    log = lives(last_rewards)
    with pytest.raises(bm.BellmarkError, match=f"reward {last_rewards[-1]}, .*final=. last"):
        worth(log)
    assert worth(log, final="last") == pytest.approx(log.reward.mean() / (1 - 0.9 * 0.8))
    assert worth(log, final="none") == pytest.approx(15)


def test_a_row_without_an_action_may_not_hold_the_outcome(worth):
    log = lives([-200] * 10).assign(action=["run", "run", "run", "run", None] * 10)
    with pytest.raises(bm.BellmarkError, match=r"line 6 .*no action, so its reward -200"):
        worth(log)
    assert worth(log.replace(-200, 2)) == pytest.approx(15)
    with pytest.raises(bm.BellmarkError, match="its reward 2"):
        worth(log.replace(-200, 2), final="last")


def test_other_titles_do_not_displace_our_own(worth):
    log = toy().rename(columns={"reward": "cost"}).assign(r=5, obs="dim", next_obs="bright")
    assert worth(log) == pytest.approx(1)


def test_usual_last_rows_are_left_out():
    for seed in range(50):
        log = lives([0] * 40).assign(reward=np.random.default_rng(seed).lognormal(size=200))
        assert len(read_steps(log, None).state) == 160


def test_final_last_leaves_a_truncation_as_it_is():
    steps = read_steps(lives([1, 1]).assign(truncated=[False] * 9 + [True]), "last")
    assert steps.ended.tolist() == [False] * 4 + [True] + [False] * 4


def test_steps_come_episode_by_episode():
    rows = [(7, "a", 1, "b"), (3, "a", 4, "c"), (7, "b", 2, "c"), (3, "c", 5, "z"), (7, "a", 3, "b")]
    log = pd.DataFrame(rows, columns=["episode", "state", "reward", "next_state"]).assign(action="go")
    steps = read_steps(log, "none")
    assert (steps.reward.tolist(), steps.last.tolist()) == ([1, 2, 3, 4, 5], [False, True, True, False, True])
    assert not steps.ended.any()
    steps = read_steps(log.drop(columns="next_state"), "none")
    assert (steps.reward.tolist(), steps.last.tolist()) == ([1, 2, 4], [False, True, True])


def test_memory_follows_the_rows():
    def advise(size):
        names = [f"s{at}" for at in range(size + 1)]
        log = pd.DataFrame({"state": names[:-1], "action": [f"to {name}" for name in names[1:]], "reward": 1})
        advice = bm.estimate(log.assign(next_state=names[1:]), gamma=0.5, final="all")
        advice_report(advice)
        return advice.to_frame()

    advise(100)  # kernels are loaded
    tracemalloc.start()
    frame = advise(4000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frame["visits"].sum() == frame["count"].sum() == 4000
    assert peak < 4000 * 4000 * 8 / 4


def table(header, rows):
    return pd.DataFrame(rows, columns=header.split())


def naive(log, **options):
    return bm.estimate(log, gamma=0.9, **options).naive_value


def test_a_stray_without_letters_is_refused(worth):
    with pytest.raises(bm.BellmarkError, match=r"'\(0,1\)' looks like a slip"):
        worth(table("state action reward", [(state, "go", 1) for state in ["(0,1)"] + ["(0, 1)"] * 40]))


def test_a_named_index_is_a_column():
    log = table("episode state action reward", [(1, "a", "go", 1), (2, "b", "go", 0)] * 6)
    for index in "episode", ["episode", "state"]:
        assert naive(log.set_index(index)) == naive(log.set_index(index, drop=False)) == pytest.approx(5)
    buses = log.set_index("episode").rename_axis("Bus_ID")
    with pytest.raises(bm.BellmarkError, match="episode=Bus_ID"):
        naive(buses)
    assert naive(buses, columns={"episode": None}) == pytest.approx(1 / 0.19)


@pytest.mark.parametrize("title", ["Inspection date", "time", "week", "t", "step"])
def test_any_clock_shows_the_order(worth, title):
    log = table("state action reward", [("a", "go", 0), ("b", "go", 1), ("b", "go", 1)]).assign(**{title: range(3)})
    assert worth(log[::-1]) == worth(log) == pytest.approx(9)


def test_steps_that_restart_or_are_shuffled_are_refused(worth):
    log = table("step state action reward", [(0, "a", "go", 0), (1, "b", "go", 0), (2, "c", "go", 10)] * 3)
    numbered = log.assign(episode=log.index // 3)
    for wrong in log, numbered.sample(frac=1, random_state=0):
        with pytest.raises(bm.BellmarkError, match=r"'step' is before.*episode=TITLE.*step=none"):
            worth(wrong, final="last")
    assert worth(numbered, final="last") == worth(log.assign(done=log.step == 2)) == pytest.approx(8.1)
    assert worth(log.rename(columns={"step": "month"}).assign(year=log.index // 3)) == pytest.approx(8.1 / 0.271)


@pytest.mark.parametrize(
    ("title", "marks", "name"),
    [
        ("term", (0, 1), "terminated"),
        ("discount", (0.99, 0), "continues"),
        ("not_done", (1, 0), "continues"),
        ("masks", (1.0, 0.0), "continues"),
    ],
)
def test_the_remedy_for_an_unread_ending_gives_the_right_value(worth, title, marks, name):
    log = table("s a r", [(0, "go", 0), (1, "go", 10)] * 3)
    assert worth(log.assign(d=[0, 1] * 3)) == pytest.approx(9)
    assert worth(log.assign(discount=[0, 0.1] * 3)) == worth(log)
    log[title] = marks * 3
    with pytest.raises(bm.BellmarkError, match=f"line 3 .* {name}={title};"):
        worth(log)
    assert worth(log, {name: title}) == pytest.approx(9)


def test_a_shifted_state_does_not_lead_into_the_next_episode(worth):
    log = table("episode state action reward", [(1, 0, "go", 1)] * 2 + [(2, 1, "go", 0)] * 2)
    assert worth(log.assign(next_state=log.state.shift(-1))) == pytest.approx(5)


def test_learn_refuses_what_estimate_refuses():
    log = table("state action cost next_state", [("ok", "run", 1, "ok")] * 5 + [("ok", "push", 0, "x")])
    with pytest.raises(bm.BellmarkError, match="only ever arrived at: 'x'"):
        bm.learn(log, gamma=0.9)


def test_a_number_that_comes_again_after_an_ending_is_another_episode():
    log = table("episode state action reward done", [(1, "a", "go", 1, 0), (1, "b", "go", 2, 1)])
    log = pd.concat([log, log.assign(episode=2)])
    assert read_steps(pd.concat([log, log.assign(reward=9)]), None).reward.tolist() == [1, 2, 1, 2, 9, 9, 9, 9]


def test_an_action_seen_only_on_last_rows_is_not_left_out(worth):
    log = table("state action reward", [("a", "go", 20), ("a", "go", -20), ("a", "cash", 15)] * 5)
    with pytest.raises(bm.BellmarkError, match=r"line 4 .*cash.*final=. last"):
        worth(log.assign(episode=log.index // 3))
