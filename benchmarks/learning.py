"""`bm.learn`, records and scoring included, beside a tuned JAX loop and the usual NumPy one."""

from functools import partial

import gymnasium
import numpy as np

import bellmark as bm
from bellmark.agents.base import ControlAgent
from bellmark.agents.model_based import ModelBased
from bellmark.agents.prediction import PredictionAgent
from bellmark.agents.registry import AGENTS, agent_class
from benchmarks import workloads
from benchmarks.learning_peers import EPSILON, RATE, scan_settings, usual_loop
from benchmarks.timing import best_time, header, row, target

TASKS = ("FrozenLake8x8-v1", "Taxi-v4", "CliffWalking-v1")
RULES = ("q-learning", "sarsa", "expected-sarsa", "double-q-learning")
STEPS, LIMIT = 2_000_000, 200


def pace(steps, work, budget=0.6):
    seconds, result = best_time(work, budget)
    return steps / seconds, result


def learning_pace(problem, agent, steps):
    bm.learn(problem, agent, steps=10_000, rng=0)
    return pace(steps, partial(bm.learn, problem, agent, steps=steps, rng=0, max_episode_steps=LIMIT))


def millions(rate):
    return f"{rate / 1e6:.3g}M"


def start_value(mdp, q):
    return f"{mdp.start_probabilities @ q.max(axis=1):.3g}"


def one_step_rules():
    header(
        "One-step rules, steps a second",
        "Rule",
        "Task",
        "Bellmark",
        "JAX",
        "Ratio",
        "Usual",
        "Ratio",
        "Learned start value: ours, JAX",
    )
    over_jax, over_usual = [], []
    for rule in RULES:
        for task in TASKS:
            mdp, env = bm.MDP.from_gymnasium(task), gymnasium.make(task, max_episode_steps=LIMIT)
            ours, run = learning_pace(mdp, agent_class(rule)(learning_rate=RATE, epsilon=EPSILON), STEPS)
            scanned, q = max(
                (pace(STEPS, scan) for scan in scan_settings(mdp, STEPS, LIMIT, rule)), key=lambda pair: pair[0]
            )
            usual, _ = pace(20_000, partial(usual_loop, env, 20_000, mdp.gamma, rule=rule))
            over_jax.append(ours / scanned)
            over_usual.append(ours / usual)
            ratios = (millions(scanned), f"{over_jax[-1]:.1f}×", f"{usual / 1e3:.0f}k", f"{over_usual[-1]:.0f}×")
            row(rule, task, millions(ours), *ratios, f"{start_value(mdp, run.q)}, {start_value(mdp, q)}")
    claim = f"least {min(over_jax):.1f}× JAX (target 4×) and {min(over_usual):.0f}× the usual loop (target 500×)"
    return target(claim, min(over_jax) >= 4 and min(over_usual) >= 500)


def python_environments():
    header("Stepping a Python environment, steps a second", "Task", "Bellmark", "Usual", "Ratio")
    ratios = []
    for task in TASKS:
        env, steps = gymnasium.make(task, max_episode_steps=LIMIT), 50_000
        ours, _ = learning_pace(env, bm.QLearning(learning_rate=RATE, epsilon=EPSILON), steps)
        usual, _ = pace(steps, partial(usual_loop, env, steps, 0.99))
        ratios.append(ours / usual)
        row(task, f"{ours / 1e3:.0f}k", f"{usual / 1e3:.0f}k", f"{ratios[-1]:.2f}×")
    return target(f"least {min(ratios):.2f}× (target 1.3×)", min(ratios) >= 1.3)


def every_agent():
    header("Every tabular agent with its defaults, steps a second", "Agent", *TASKS)
    models = [bm.MDP.from_gymnasium(task) for task in TASKS]
    for name in AGENTS:
        if (
            issubclass(kind := agent_class(name), ControlAgent | ModelBased | PredictionAgent)
            and "features" not in kind.model_fields
        ):
            row(name, *(millions(learning_pace(mdp, kind(), STEPS)[0]) for mdp in models))
    return True


def traces():
    header("SARSA(λ) as the table grows, steps a second", "States", "λ = 0.5", "λ = 0.9")
    paces = []
    for side in (100, 316):  # on a smaller grid episodes soon become short, and with them the live trace
        mdp = workloads.grid(side, 0.99)
        paces.append([learning_pace(mdp, bm.Sarsa(trace_decay=decay), STEPS)[0] for decay in (0.5, 0.9)])
        row(f"{len(mdp.states):,}", *map(millions, paces[-1]))
    slowdown = np.max(np.divide(paces[0], paces[-1]))
    return target(f"ten times the table takes {slowdown:.1f}× the time (target under 1.5×)", slowdown < 1.5)


def defaults():
    header("bm.QLearning() after 2M steps at γ .99", "Task", "Seeds of 100 within 2% of the optimum")
    shares = []
    for task, settings in (
        ("FrozenLake-v1", {}),
        *((task, {}) for task in TASKS[:2]),
        (TASKS[2], {"is_slippery": True}),
    ):
        mdp = bm.MDP.from_gymnasium(gymnasium.make(task, **settings))
        allowed = 0.02 * abs(bm.solve(mdp).start_value)
        shares.append(sum(bm.learn(mdp, bm.QLearning(), steps=STEPS, rng=seed).gap <= allowed for seed in range(100)))
        row(task + " (slippery)" * bool(settings), shares[-1])
    return target(f"least {min(shares)} (target 90)", min(shares) >= 90)
