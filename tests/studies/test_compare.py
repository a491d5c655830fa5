import itertools
import threading
import time
import tracemalloc

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from study_cases import Fragile, Runaway, assert_same, two_choices

import bellmark as bm
from bellmark.studies.agent_configs import read_agent_configs
from bellmark.studies.batches import mean_returns

PAIR = [bm.QLearning(), bm.Sarsa()]


def test_each_row_is_the_run_that_learn_gives_from_its_seed():
    mdp = bm.world("lecture")
    study = bm.compare(mdp, PAIR, steps=1_003, seeds=4, rng=7, points=10)
    table, curves = study.to_frame(), study.to_frame(curves=True)
    assert table["seed"].tolist() == [7_000_000 + seed for seed in range(4)] * 2
    assert table["gap"].nunique() > 2
    for row in table.itertuples():
        run = bm.learn(mdp, row.agent, steps=1_003, rng=row.seed, score_every=101)
        own = curves[(curves["agent"] == row.agent) & (curves["seed"] == row.seed)]
        assert row.gap == run.gap
        np.testing.assert_array_equal(own[["step", "gap"]], run.curve())
        widths = np.diff(own["step"], prepend=0)
        assert row.area == pytest.approx(np.average(own["gap"], weights=widths))
        near = own["step"][own["gap"] <= 0.05 * 19.196]
        assert row.steps_to_near_optimal == (near.min() if len(near) else np.inf)


def test_threads_and_more_seeds_change_no_run():
    question = {"problems": ["cliff", "lecture"], "agents": PAIR, "steps": 3_000, "rng": 0}
    one, two = (bm.compare(**question, seeds=20, workers=count) for count in (1, 2))
    assert_same(one, two)
    table = one.to_frame()
    assert_frame_equal(
        bm.compare(**question, seeds=5).to_frame(), table[table["seed"] < 5].reset_index(drop=True), check_exact=True
    )
    assert not table["return"].equals(bm.compare(**question | {"rng": 1}, seeds=20).to_frame()["return"])


@pytest.mark.parametrize("rng", [None, 2**70, np.random.default_rng(1), np.random.SeedSequence(1)])
def test_the_reported_rng_repeats_the_study(rng):
    study = bm.compare("lecture", "sarsa", steps=300, seeds=3, rng=rng)
    assert_same(study, bm.compare("lecture", "sarsa", steps=300, seeds=3, rng=study.plan.rng))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(1, 4), st.integers(-5, 5)), min_size=1, max_size=60), st.integers(1, 80))
def test_mean_returns_match_a_plain_loop(episodes, every):
    ends, returns = np.cumsum([length for length, _ in episodes]), np.array([paid for _, paid in episodes], float)
    stops = np.arange(every, ends[-1] + 3 * every, every)
    for stop, mean in zip(stops, mean_returns(returns, ends, stops), strict=True):
        inside, ended = returns[(ends > stop - every) & (ends <= stop)], returns[ends <= stop]
        assert mean == pytest.approx(ended[-max(len(inside), 10) :].mean() if len(ended) else returns[0])


def test_grids_go_to_the_agents_that_have_the_setting():
    agents = {"q": bm.QLearning(), "own": (bm.Sarsa(), {"initial_q": [0, 5]}), "td": "td"}
    grid = {"learning_rate": [0.5, "linear(1, 0.1, 100)"], "epsilon": np.array([0.1, 0.3])}
    table = bm.compare("lecture", agents, grid=grid, steps=200, seeds=1, rng=0).to_frame()
    assert table["agent"].tolist() == ["q"] * 4 + ["own"] * 8 + ["td"] * 2
    assert table["label"].iloc[-2] == "td (learning_rate=0.5)"
    assert table["learning_rate"].iloc[[0, 2]].tolist() == ["0.5", "linear(1, 0.1, 100, step)"]
    row = table.iloc[7]
    assert row["label"] == "own (learning_rate=0.5, epsilon=0.3, initial_q=5)"
    agent = bm.Sarsa(learning_rate=0.5, epsilon=0.3, initial_q=5)
    assert row["gap"] == bm.learn(bm.world("lecture"), agent, steps=200, rng=0).gap


def test_a_grid_of_epsilon_keeps_a_given_bonus_and_passes_over_softmax():
    entries = read_agent_configs([bm.QLearning(bonus=5), bm.QLearning(temperature=2)], {"epsilon": [0, 0.2]})
    ways = [bm.ExplorationBonus(5, 0), bm.ExplorationBonus(5, 0.2), bm.Softmax(2)]
    assert [entry.agent.exploration for entry in entries] == ways


def test_namesakes_are_named_by_their_difference():
    agents = [bm.QLearning(0.1, epsilon=0.2), bm.QLearning(0.5, epsilon=0.2), bm.Sarsa(), bm.Sarsa()]
    assert bm.compare("lecture", agents, steps=10, seeds=1).to_frame()["agent"].tolist() == [
        "q-learning (learning_rate=0.1)",
        "q-learning (learning_rate=0.5)",
        "sarsa",
        "sarsa #2",
    ]


def test_on_the_cliff_q_learning_finds_the_optimum_and_sarsa_earns_more():
    agents = [kind(learning_rate=0.5, epsilon=0.1) for kind in (bm.QLearning, bm.Sarsa)]
    study = bm.compare("cliff", agents, steps=20_000, seeds=40, rng=0)
    gap, earned, table = study.ranking("gap"), study.ranking("return"), study.to_frame()
    assert gap[["agent", "rank", "tied_with"]].to_numpy().tolist() == [["q-learning", 1, ()], ["sarsa", 2, ()]]
    assert earned["agent"].tolist() == ["sarsa", "q-learning"]
    # An endless walk counts as the largest |Q*|: a fall (100), and then the 13 steps from the start.
    gaps = table["gap"][table["agent"] == "sarsa"]
    assert 0 < np.isinf(gaps).sum() == gap["infinite"][1] == gap["capped"][1]
    assert gap["mean"].tolist() == pytest.approx([0, gaps.clip(upper=113).mean()])
    last = study.curves().query("agent == 'sarsa' and measure == 'gap'").iloc[-1]
    assert (last["mean"], last["infinite"]) == (pytest.approx(gap["mean"][1]), gap["infinite"][1])
    assert last["low"] < last["mean"] < last["high"]


@pytest.mark.parametrize("costs", [False, True])
def test_less_cost_and_more_return_rank_first(costs):
    study = bm.compare(two_choices(costs), "q-learning", grid={"epsilon": [1.0, 0.1]}, steps=2_000, seeds=8, rng=0)
    ranking = study.ranking("return")
    assert ranking["epsilon"].tolist() == [0.1, 1.0]
    assert ranking["mean"].tolist() == pytest.approx([1.1, 2] if costs else [2.9, 2], abs=0.1)


def test_twins_cannot_be_told_apart():
    ranking = bm.compare("lecture", [bm.Sarsa(), bm.Sarsa()], steps=500, seeds=20, rng=0).ranking()
    assert ranking["tied_with"].tolist() == [("sarsa #2",), ("sarsa",)] * 4


def test_predictors_are_ranked_by_their_error():
    study = bm.compare("random-walk", bm.TD(), grid={"learning_rate": [0.9, 0.02]}, steps=3_000, seeds=10, rng=0)
    assert study.metrics == ["error", "return"]
    assert study.ranking("error")[["learning_rate", "rank"]].to_numpy().tolist() == [[0.02, 1], [0.9, 2]]
    with pytest.raises(bm.BellmarkError, match="no metric 'gap'"):
        study.ranking("gap")


def test_features_and_networks_take_part_and_a_network_is_scored_as_it_stands():
    mdp, network = bm.world("lecture"), bm.DQN(hidden=[8], learning_starts=20)
    study = bm.compare(mdp, ["q-learning", "linear-q", network], steps=600, seeds=2, rng=0, points=6)
    gaps = study.to_frame(curves=True).groupby("agent")["gap"].agg(list)
    assert gaps["linear-q"] == gaps["q-learning"]  # one-hot features are a table
    runs = [bm.learn(mdp, network, steps=600, rng=seed, score_every=100) for seed in range(2)]
    assert gaps["dqn"] == [gap for run in runs for gap in run.checkpoints[:, 1]]


def test_diverged_runs_are_counted_and_rank_last():
    study = bm.compare("lecture", [Runaway(learning_rate=1), bm.QLearning()], steps=5_000, seeds=6, rng=0)
    table = study.to_frame()
    assert table["status"].tolist() == ["diverged"] * 6 + ["finished"] * 6
    assert np.isinf(table["gap"][:6]).all()
    for metric in study.metrics:
        ranking = study.ranking(metric)
        assert ranking[["agent", "diverged"]].to_numpy().tolist() == [["q-learning", 0], ["Runaway", 6]]
    assert "6 diverged" in repr(study)


def test_a_failing_run_is_reported_and_the_others_are_kept():
    question = {"agents": "q-learning", "steps": 100, "seeds": 12, "rng": 0}
    study, sound = bm.compare(Fragile("raise"), **question), bm.compare(Fragile(None), **question).to_frame()
    table = study.to_frame()
    failed = table["status"] == "failed"
    assert 0 < failed.sum() == study.ranking("return")["failed"][0] < 12
    assert set(table["fault"][failed]) == {"RuntimeError: an unlucky seed"}
    assert_frame_equal(table[~failed], sound[~failed])
    with pytest.raises(bm.BellmarkError, match=r"Every run failed\. A table needs discrete observations"):
        bm.compare(gymnasium.make("CartPole-v1"), **question)


def test_an_environment_is_copied_for_each_run():
    env = gymnasium.make("FrozenLake-v1")
    table = bm.compare(env, "sarsa", steps=3_000, seeds=3, rng=0, points=1, gamma=0.9).to_frame()
    assert set(table["problem"]) == {"FrozenLake-v1"}
    assert table["gap"].isna().all()
    means = [bm.learn(env, "sarsa", steps=3_000, rng=seed, gamma=0.9).returns.mean() for seed in range(3)]
    assert table["return"].tolist() == pytest.approx(means)


def test_progress_counts_up_and_can_stop_the_study():
    seen = []
    bm.compare("cliff", PAIR, steps=1_000, seeds=20, progress=lambda *counts: seen.append(counts))
    assert seen == sorted(seen)
    assert seen[-1] == (40, 40)

    def stop(*_):
        raise KeyboardInterrupt

    begun = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        bm.compare("cliff", PAIR, steps=10**12, progress=stop)
    assert time.monotonic() - begun < 30  # the study itself would take days
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("bellmark-study")]


def test_memory_does_not_grow_with_steps():
    peaks = []
    for steps in (20_000, 20_000, 20_000_000):
        tracemalloc.start()
        bm.compare("cliff", "q-learning", steps=steps, seeds=2, rng=0, workers=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 500_000


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seeds": 10**12}, "GiB"),
        ({"seeds": 2 * 10**6, "points": 1, "agents": "sarsa"}, "at most 1,000,000"),
        ({"grid": {"epsilon": itertools.count(), "learning_rate": range(10**12)}}, "2,000 is the limit"),
        ({"seeds": 0}, "seeds is 0"),
        ({"steps": 0.5}, "steps is 0.5"),
        ({"points": 201}, "at most 200"),
        ({"rng": -1}, "seed is -1"),
        ({"near": -1}, "near is -1"),
        ({"gamma": 2}, "gamma is 2"),
        ({"agents": []}, "no agents"),
        ({"agents": ["sarza"]}, "Did you mean 'sarsa'"),
        ({"problems": []}, "no problem"),
        ({"problems": 3}, "The problem is 3"),
        ({"grid": {"learning_rat": [1]}}, "Did you mean 'learning_rate'"),
        ({"grid": {"epsilon": 0.1}}, "list of values"),
        ({"grid": {"epsilon": [0.1, 2]}}, "epsilon is 2"),
        ({"grid": {"epsilon": [0.1, 0.1]}}, "2 times"),
        ({"grid": {"epsilon": [0.1]}, "agents": bm.Sarsa(temperature=1)}, "another way to explore"),
        ({"workers": 2, "client": object()}, "not both"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(bm.BellmarkError, match=message):
        bm.compare(**{"problems": "cliff", "agents": PAIR} | changes)


def test_without_a_model_agents_are_also_ranked_by_their_greedy_policies():
    """Both learn that b pays 3. The one that explores all the time earns 2 on average while it does."""
    agents = {"bold": bm.QLearning(epsilon=1), "shy": bm.QLearning(epsilon=0.1)}
    study = bm.compare(bm.to_gymnasium(two_choices()), agents, steps=400, seeds=8, rng=0, gamma=0.9, workers=1)
    assert study.metrics == ["greedy_return", "return"]
    assert set(study.to_frame()["greedy_return"]) == {3}
    assert study.ranking("greedy_return")["tied_with"].tolist() == [("shy",), ("bold",)]
    assert study.ranking("return")["tied_with"].tolist() == [(), ()]
    assert "greedy_return" not in bm.compare(two_choices(), agents, steps=10, seeds=2).to_frame()


def test_an_id_is_compiled_where_its_table_imports_and_stepped_otherwise():
    study = bm.compare(["FrozenLake-v1", "Blackjack-v1"], "sarsa", steps=300, seeds=2, rng=0, workers=1)
    runs = study.to_frame().set_index("problem")
    imported = bm.compare(bm.MDP.from_gymnasium("FrozenLake-v1"), "sarsa", steps=300, seeds=2, rng=0).to_frame()
    assert runs.loc["FrozenLake-v1", "gap"].tolist() == imported["gap"].tolist()
    assert runs.loc["Blackjack-v1", "gap"].isna().all()
    assert runs.loc["Blackjack-v1", "greedy_return"].between(-1, 1).all()
