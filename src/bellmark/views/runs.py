"""What was learned, and what sampled episodes earned, as text and as JSON."""

import math
from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Column

from bellmark._util.settings import setting_text
from bellmark.agents.base import Agent
from bellmark.features.spec import ONE_HOT
from bellmark.kernels.state import UNLIMITED
from bellmark.rollouts.runner import SampledEvaluation
from bellmark.runs.run import RECENT_EPISODES, Run
from bellmark.views.as_json import attributes, object_pieces, policy_members
from bellmark.views.formats import counted, line, number, numbers, open_table
from bellmark.views.grids import grid_view
from bellmark.views.reports import drawing_remarks, sizes, start_name
from bellmark.views.state_tables import policy_view, value_word

MOST_WEIGHTS = 30


def run_report(
    run: Run, *, title: str = "Run", seed: int | None = None, explanations: Sequence[str] = (), width: int = 120
) -> RenderableType:
    """`seed` is the one that the user can give to repeat the run."""
    worked = [line(text) for explanation in explanations for text in (*explanation.split("\n"), "")]
    conditions = f"Gamma {run.gamma:.15g}"
    conditions += f", at most {counted(run.max_episode_steps, 'step')} an episode" * (run.max_episode_steps < UNLIMITED)
    conditions += "" if seed is None else f", seed {seed}"
    heading = line(f"{title}: {sizes(run.space)}", "bold")
    setup = [f"Agent {run.agent.name}: {settings_line(run.agent)}.", f"{conditions}.", ""]
    facts = ["", *_experience(run), *_kept(run), *_scores(run), *(f"Note: {note}" for note in run.notes)]
    return Group(*worked, heading, *map(line, setup), _policy(run, width), *map(line, facts))


def settings_line(agent: Agent, sign: str = " ") -> str:
    return ", ".join(f"{name}{sign}{setting_text(value)}" for name, value in agent.settings().items())


def _policy(run: Run, width: int) -> RenderableType:
    grid = run.mdp and grid_view(run.mdp, run.values, run.best_sets, policy=run.policy, width=width)
    if run.features not in (None, ONE_HOT):
        return Group(*[grid, line("")] if grid else [], weights_view(run.weights))
    if grid:
        return Group(grid, *(line(remark, "dim") for remark in drawing_remarks(run.space, run.policy)))
    if (visited := run.visited_states) is None and run.mdp is None:
        return line("The policy is a network. To watch it, save with --out and use bellmark play.")
    seen = None if run.mdp or visited is None else visited.tolist()
    error = 1e-4 * min(float(np.abs(run.values).max(initial=0.0)), 10.0)
    table = policy_view(run.space, run.values, run.best_sets, policy=run.policy, error=error, among=seen)
    return table if run.mdp else Group(table, line("States in which the agent never acted are left out.", "dim"))


def weights_view(weights: Mapping[str, float]) -> RenderableType:
    """All of a few weights in their own order, or the largest of many."""
    shown = list(weights) if len(weights) <= MOST_WEIGHTS else nlargest(10, weights, lambda name: abs(weights[name]))
    table = open_table("feature", Column("weight", justify="right"))
    for name, text in zip(shown, numbers((weights[name] for name in shown), most=4), strict=True):
        table.add_row(line(name), text)
    rest = f"The largest of {len(weights):,} weights in use. --json gives all."
    return table if len(shown) == len(weights) else Group(table, line(rest, "dim"))


def _experience(run: Run) -> list[str]:
    done = f"{counted(run.steps, 'step')} and {counted(run.episodes, 'finished episode')}"
    facts = [f"Interrupted after {done}." if run.interrupted else f"Learned from {done}."]
    if len(recent := run.returns[-max(RECENT_EPISODES // run.episodes_per_return, 1) :]):
        word, last = "cost" if run.space.costs else "return", counted(len(recent) * run.episodes_per_return, "episode")
        facts.append(f"Mean {word} of the last {last}, exploration included: {recent.mean():.4g}.")
    if not run.saw_reward:
        remedy = "an optimistic --initial-q" if "initial_q" in dict(run.agent) else "a higher --epsilon"
        remedies = f"more --steps, a higher --max-episode-steps, or {remedy}"
        facts.append(f"No reward was ever seen, so the policy means nothing. Try {remedies}.")
    return facts


def _kept(run: Run) -> list[str]:
    if not run.networks_evaluated:
        return []
    earned = "".join(f", whose greedy return was {mean:.4g}" for step, mean in run.evaluations if step == run.best_step)
    return [f"Kept the best of {counted(run.networks_evaluated, 'network')} evaluated: step {run.best_step:,}{earned}."]


def _scores(run: Run) -> list[str]:
    if run.is_of_log:
        return ["There is no model, so no exact gap. bellmark estimate says what a log's policy is really worth."]
    if run.mdp is None:
        return ["There is no model, so no exact gap. To sample episodes, save with --out and use bellmark evaluate."]
    facts, word = [], value_word(run.mdp)
    if run.error is not None:
        facts.append(f"Error: {run.error:.4g}, the root mean square distance from the given policy's exact {word}s.")
    if run.gap is not None and run.optimal_start_value is not None:
        best, earned = run.optimal_start_value, _start_value(run)
        share = f" ({run.gap / abs(best):.2%})" if best and 0 < run.gap < math.inf else ""
        verdict = {0: " It is optimal.", math.inf: " It can go on losing without end."}.get(run.gap, "")
        facts += [
            f"Start {start_name(run.mdp)}: the greedy policy's exact {word} is {number(earned or 0.0)}, "
            f"and the optimum is {number(best)}.{verdict}",
            f"Gap: {number(run.gap)}{share}",
        ]
    return facts or [f"There is no exact answer to compare with. {run.unscored or ''}"]


def _start_value(run: Run) -> float | None:
    if run.gap is None or run.optimal_start_value is None:
        return None
    return float(run.optimal_start_value - run.space.to_user_sign(run.gap))


def run_json(run: Run, **extra: Any) -> Iterator[str]:
    facts = attributes(run, "gap", "error", "optimal_start_value", "limited_start_value", "notes")
    facts |= {"start_value": _start_value(run), "agent": run.agent.name, "settings": run.agent.settings()}
    facts |= attributes(run, "steps", "episodes", "gamma", "max_episode_steps")
    facts |= {**extra, "saw_reward": run.saw_reward, "interrupted": run.interrupted}
    facts |= {"costs": run.space.costs, "compiled": run.ran_compiled}
    facts["curve"] = [{"step": int(step), "gap": gap, "error": error} for step, gap, error in run.scores.tolist()]
    if run.networks_evaluated is not None:
        evaluations = [{"step": int(step), "greedy_return": mean} for step, mean in run.evaluations.tolist()]
        facts |= {"best_step": run.best_step, "evaluations": evaluations}
    if run.features is not None:
        facts["weights"] = run.weights
    return object_pieces(facts, policy_members(run) if run.is_enumerated else None)


def sampled_report(result: SampledEvaluation, *, title: str, seed: int, costs: bool = False) -> RenderableType:
    word = f"{'undiscounted' if result.gamma == 1 else 'discounted'} {'cost' if costs else 'return'}"
    low, high = result.interval
    mean, *ends = numbers([result.mean, low, high], error=(high - low) / 200)
    facts = [
        f"Sampled {counted(len(result.returns), 'episode')}, gamma {result.gamma:.15g}, seed {seed}.",
        f"Mean {word}: {mean} (95% interval {ends[0]} to {ends[1]})",
    ]
    if result.wins is not None:
        facts.append(f"Won {result.wins:,} of them ({result.wins / len(result.returns):.1%}).")
    if result.truncated:
        facts.append(f"{counted(result.truncated, 'episode')} ran out of time.")
    return Group(line(title, "bold"), *map(line, facts))


def sampled_json(result: SampledEvaluation, **extra: Any) -> Iterator[str]:
    facts = attributes(result, "mean", "interval", "truncated", "gamma", "wins")
    return object_pieces(facts | {"episodes": len(result.returns), **extra, "returns": result.returns.tolist()})
