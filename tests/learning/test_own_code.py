"""A rule or an exploration function of the user's own. Each is compiled afresh, so there are few."""

import numpy as np
import pytest
from learning_cases import STEADY, table, tangle

import bellmark as bm

LOOP = table([("a", "stay", "a", 1, 1)], 0.5)


def test_a_rule_runs_compiled_explains_itself_and_resumes(tmp_path):
    class Hedged(bm.QLearning):
        caution: float = 0.25

        def target(self, step):
            ahead = (1 - self.caution) * step.next_values.max() + self.caution * step.next_values.min()
            return step.reward + step.discount * ahead

    mdp, agent = tangle(), Hedged(**STEADY, caution=0.5)
    learner = bm.Learner(mdp, agent, rng=0, record=True)
    assert "+ 0.9 × (0.5 × 0 + 0.5 × 0) - 0)" in bm.explain(learner.step())
    bm.save(learner.run(199), tmp_path / "run.npz")
    run, q = learner.run(100), np.where(mdp.available, 0.0, np.nan)
    for row in run.log.itertuples():
        ahead = 0 if row.terminated else (np.nanmax(q[row.next_state]) + np.nanmin(q[row.next_state])) / 2
        q[row.state, row.action] += 0.3 * (row.reward + 0.9 * ahead - q[row.state, row.action])
    np.testing.assert_allclose(run.q, q)

    saved = bm.load(tmp_path / "run.npz")
    with pytest.raises(bm.BellmarkError, match="Pass the same agent"):
        bm.resume(saved, steps=100)
    np.testing.assert_array_equal(bm.resume(saved, agent=agent, steps=100, record=True).q, run.q)

    class Hedged(bm.QLearning):  # as when a notebook's cell is edited and run again
        caution: float = 0.25

        def target(self, step):
            if self.caution < 0:
                raise ArithmeticError("too bold")
            return step.reward + self.caution * step.next_values[0]

    assert bm.learn(LOOP, Hedged(**STEADY, caution=0.75), steps=1000).value("a") == pytest.approx(4)
    with pytest.raises(ArithmeticError, match="too bold"):
        bm.learn(LOOP, Hedged(caution=-1), steps=10)
    for caution in (1.01, 1e30):
        with pytest.raises(bm.DivergenceError, match="Hedged diverged"):
            bm.learn(LOOP, Hedged(**STEADY, caution=caution), steps=10_000)


def test_a_rule_that_cannot_be_compiled_is_refused():
    class Chatty(bm.QLearning):
        def target(self, step):
            return float(open("reward.txt").read())  # noqa: PTH123

    with pytest.raises(bm.BellmarkError, match="could not be compiled"):
        bm.learn(LOOP, Chatty(), steps=1)


@pytest.mark.parametrize("kind", [bm.MonteCarlo, bm.MonteCarloPrediction, bm.ModelBased])
def test_a_target_that_would_be_ignored_is_refused(kind):
    class Unheard(kind):
        def target(self, step):
            return 0.0

    with pytest.raises(bm.BellmarkError, match="has no use for a target"):
        bm.learn(LOOP, Unheard(), steps=1)


def test_an_exploration_function():
    doors = table([("hall", door, "out", 1, pay) for door, pay in enumerate((0, 1, 2))], 0.9)
    way = bm.ExplorationBonus(function=lambda state, action, visits: 10.0 * (visits < 5 + action))
    assert bm.learn(doors, bm.QLearning(1, way), steps=100, rng=0).visits[0].tolist() == [5, 6, 89]


def test_accumulating_traces_can_diverge_and_then_stay_refused():
    learner = bm.Learner(
        bm.world("random-walk", size=19), bm.TD(learning_rate=1, trace_decay=1, traces="accumulating"), rng=0
    )
    for _ in range(2):
        with pytest.raises(bm.DivergenceError, match="smaller learning_rate"):
            learner.run(100_000)


def test_a_rule_may_use_helpers_and_properties():
    class Helped(bm.QLearning):
        caution: float = 0.5

        @property
        def trust(self):
            return 1 - self.caution

        def _ahead(self, step):
            return self.trust * step.next_values.max()

        def target(self, step):
            return step.reward + step.discount * self._ahead(step)

    assert bm.learn(LOOP, Helped(**STEADY), steps=1000).value("a") == pytest.approx(1 / (1 - 0.25))
