"""The runs under fixtures/version-1: each one's problem and agent. All have the seed 3."""

from pathlib import Path

import gymnasium

import bellmark as bm

FIXTURES = Path(__file__).parent / "fixtures" / "version-1"
STEPS = 333  # in the middle of an episode, so that traces and pending actions are in the file


def lecture():
    return bm.world("lecture")


RUNS = {
    "q-learning": (lambda: bm.load(FIXTURES / "model-text-costs.npz"), bm.QLearning),
    "sarsa-lambda": (lecture, bm.SarsaLambda),
    "double-q-learning": (lecture, bm.DoubleQLearning),
    "dyna-q": (lecture, bm.DynaQ),
    "model-based": (lecture, bm.ModelBased),
    "monte-carlo": (lecture, bm.MonteCarlo),
    "td": (lambda: bm.world("random-walk"), lambda: bm.TD(batch_size=10)),
    "linear-q": (lambda: bm.load(FIXTURES / "model-cat-and-mouse.npz"), bm.LinearQ),
    "simulator": (lambda: bm.world("cat-and-mouse", listed=False), bm.LinearQ),
    "gymnasium": (lambda: gymnasium.make("Blackjack-v1"), bm.QLearning),
    "dqn": (lecture, lambda: bm.DQN(hidden=(8,), buffer_size=500, learning_starts=50, batch_size=8)),
}


def learned(name, steps):
    problem, agent = RUNS[name]
    return bm.learn(problem(), agent(), steps=steps, rng=3, gamma=1 if name == "gymnasium" else None)


def contents(run):
    """What a user can see of a run, as JSON holds it."""
    seen = {"agent": run.agent.name, "steps": run.steps, "episodes": run.episodes, "seed": run.seed}
    seen |= {"gamma": run.gamma, "returns": run.returns.tolist()}
    if run.agent.name == "linear-q":
        return seen | {"weights": list(run.weights.values())}
    return seen | {"states": run.states.texts(), "values": run.values.tolist(), "choices": run.choices.tolist()}
