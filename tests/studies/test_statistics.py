import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import bellmark as bm
from bellmark.studies.statistics import fewest_seeds, interval, mean, told_apart

# Scores, and the limits that a study would know for them.
SHAPES = {
    "normal": (stats.norm(3, 2), ()),
    "skewed": (stats.expon(), ()),
    "two-valued": (stats.bernoulli(0.1), (0, 1)),
    "sometimes infinite": (stats.rv_discrete(values=([0, 2, 4, 113], [0.3, 0.3, 0.25, 0.15])), (0, 113)),
}


@pytest.mark.parametrize("seeds", [3, 10, 30])
@pytest.mark.parametrize("shape", SHAPES)
def test_intervals_hold_the_true_mean_95_times_in_100(shape, seeds):
    scores, limits = SHAPES[shape]
    low, high = interval(scores.rvs(size=(4000, seeds), random_state=0).astype(float), *limits)
    # No interval can promise its level on a few draws from a long tail with no known end.
    assert np.mean((low <= scores.mean()) & (scores.mean() <= high)) > (0.92 if shape == "skewed" else 0.945)


@pytest.mark.parametrize("seeds", [10, 30, 1000])
def test_normal_scores_get_little_more_than_students_interval(seeds):
    values = np.random.default_rng(0).normal(size=(300, seeds))
    low, high = interval(values)
    student = 2 * stats.t.ppf(0.975, seeds - 1) * stats.sem(values, axis=1)
    assert 1 <= np.mean((high - low) / student) < 1.25


@pytest.mark.parametrize("wins", [0, 1, 20, 40])
def test_two_valued_scores_get_at_least_clopper_and_pearsons_interval(wins):
    low, high = interval(1.0 * (np.arange(40) < wins), 0, 1)
    exact = stats.binomtest(wins, 40).proportion_ci()
    assert low <= exact.low + 1e-9
    assert high >= exact.high - 1e-9
    assert wins == 1 or (low, high) == pytest.approx(exact)


def test_a_studys_intervals_and_bands_hold_where_some_gaps_are_infinite():
    question = {"problems": "cliff", "agents": bm.Sarsa(learning_rate=0.5, epsilon=0.1), "steps": 6_000, "points": 4}
    large = bm.compare(**question, seeds=300, rng=1000)
    assert 0 < large.ranking("gap")["infinite"][0] < 300
    small = [bm.compare(**question, seeds=3, rng=rng) for rng in range(60)]
    for table in (bm.Study.ranking, bm.Study.curves):
        truth = table(large)["mean"]
        held = np.mean([(it["low"] - 1e-9 <= truth) & (truth <= it["high"] + 1e-9) for it in map(table, small)], axis=0)
        assert held.min() > 0.85
        assert held.mean() > 0.95


def test_two_agents_are_told_apart_as_by_scipys_permutation_test():
    rng = np.random.default_rng(0)
    samples = rng.exponential(size=(60, 2, 9)) + 5 * rng.normal(size=(60, 1, 9)) + [[0], [0.8]]
    verdicts = [told_apart(pair)[0, 1] for pair in samples]
    tests = (stats.permutation_test([one - other], np.mean, permutation_type="samples") for one, other in samples)
    assert verdicts == [test.pvalue <= 0.05 for test in tests]
    assert 10 < sum(verdicts) < 50


@pytest.mark.parametrize(("agents", "seeds"), [(2, 6), (3, 8), (5, 6), (20, 10), (60, 30)])
@pytest.mark.parametrize("shape", SHAPES)
def test_among_equal_agents_a_false_winner_stays_rare_even_beside_a_true_loser(shape, agents, seeds):
    size = (30 if agents > 20 else 300, agents + 1, seeds)
    samples = SHAPES[shape][0].rvs(size=size, random_state=0).astype(float)
    samples[:, -1] += 1000
    mistakes = sum(told_apart(sample)[:-1, :-1].any() for sample in samples)
    assert stats.binomtest(mistakes, len(samples), 0.05, "greater").pvalue > 0.02


@pytest.mark.parametrize(("agents", "seeds"), [(2, 6), (2, 10), (7, 10), (300, 30)])
def test_worse_in_every_seed_is_no_tie_however_skewed(agents, seeds):
    values = np.random.default_rng(0).random((agents, seeds))
    values[-1] += 1
    values[-1, 0] = 1000
    assert told_apart(values)[-1, :-1].all()


def test_one_small_win_does_not_hide_many_losses():
    assert told_apart(np.array([[0.0] * 30, [-0.1, 1000] + [2.0] * 28]))[0, 1]


@pytest.mark.parametrize(("agents", "fewest"), [(2, 6), (7, 6), (8, 7), (100, 11)])
def test_the_fewest_seeds_that_tell_anything_apart(agents, fewest):
    """By hand: the pairs times 2 / C(2n, n) must be at most 0.05."""
    steps = np.arange(agents, dtype=float)[:, None]
    assert [told_apart(steps.repeat(seeds, 1)).any() for seeds in (1, fewest - 1, fewest)] == [False, False, True]
    assert fewest_seeds(agents) == fewest


@settings(derandomize=True, deadline=None, max_examples=40)
@given(arrays(float, st.tuples(st.integers(1, 4), st.integers(2, 9)), elements=st.floats(-1e6, 1e6)))
def test_intervals_surround_the_mean_and_verdicts_are_mutual(values):
    low, high = interval(values)
    assert np.all((low <= mean(values)) & (mean(values) <= high))
    apart = told_apart(np.vstack([values, values[:1]]))
    assert np.array_equal(apart, apart.T)
    assert not apart[0, -1]
