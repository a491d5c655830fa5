"""What a policy earns in sampled episodes: compiled on a model or a simulator, and stepped on an environment."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from bellmark._jit.rng import Seed, generator, new_splitmix64
from bellmark._jit.tuple_methods import bind
from bellmark._util.arrays import frozen
from bellmark.envs.adapters import SimulatorEnv
from bellmark.envs.inspection import action_labels, time_limit
from bellmark.envs.wrappers import own_limit
from bellmark.errors import BellmarkError, whole_number
from bellmark.kernels import rollout_loop
from bellmark.kernels.rollout_loop import Episodes
from bellmark.model.alias_sampler import alias_sampler
from bellmark.model.mdp import MDP, checked_gamma
from bellmark.model.policy import Policy
from bellmark.model.policy_forms import REPEATED_CALLS, as_policy, is_foreign_model
from bellmark.model.simulator import Simulator
from bellmark.model.simulator_kernels import new_state_index
from bellmark.planning.core.iterate import Progress
from bellmark.planning.core.sparse_mdp import SparseMDP
from bellmark.planning.graph.reachability import sure_to_end
from bellmark.planning.policy_evaluation import horizon_of
from bellmark.rollouts.actors import Actor, actor_for
from bellmark.rollouts.runner import RolloutRunner, SampledEvaluation
from bellmark.runs.run import Run

MAX_EPISODES = 100_000_000
NEGLIGIBLE_DISCOUNT = 1e-12
LONGEST_ENDING_EPISODE = 10_000_000

_STEPS_BETWEEN_REPORTS = 2_000_000
_MOST_TABULATED = 2**22  # states × actions


def sample_returns(
    problem: Any,
    policy: Any,
    episodes: int,
    gamma: float,
    rng: Seed,
    limit: int | None,
    horizon: int | None,
    progress: Progress | None,
) -> SampledEvaluation:
    """An episode stops at the `horizon`, and is cut short at the `limit`."""
    gamma, episodes, rng = checked_gamma(gamma), whole_number("episodes", episodes, least=1), generator(rng)
    if episodes > MAX_EPISODES:
        raise BellmarkError(f"episodes is {episodes:,}. Give at most {MAX_EPISODES:,}.")
    limit = None if limit is None else min(whole_number("max_episode_steps", limit, least=1), 2**62)
    report = progress or (lambda *_: None)

    def steps_for(followed: Policy | Actor) -> tuple[int, bool]:
        """The most steps of an episode, and whether one that gets there was cut short."""
        end = horizon_of(followed, horizon)
        cut = limit or (problem.max_episode_steps if isinstance(problem, MDP | Simulator) else own_limit(problem))
        if end is None and cut is None and gamma < 1:
            end = math.ceil(math.log(NEGLIGIBLE_DISCOUNT) / math.log(gamma)) if gamma else 1
        if end is not None and end <= (cut or end):
            return min(end, 2**62), False
        return int(cut or _default_limit(problem, followed)), True

    if isinstance(problem, MDP):
        steps, truncates = steps_for(policy := as_policy(problem, policy))
        returns, states, terminated = _on_model(problem, policy, episodes, gamma, steps, rng, report)
        simulator, returns = problem.simulator, problem.to_user_sign(returns)
        last = map(problem.states.__getitem__, states)
    elif isinstance(problem, Simulator):
        steps, truncates = steps_for(actor := actor_for(problem, env := SimulatorEnv(problem), policy))
        returns, states, terminated = _on_simulator(env, policy, actor, episodes, gamma, steps, rng, report)
        simulator, last = problem, map(tuple, map(np.ndarray.tolist, states))
    else:
        action_labels(problem)
        steps, truncates = steps_for(actor := actor_for(problem, problem, policy))
        return _on_environment(RolloutRunner(problem, actor, rng, steps), episodes, gamma, truncates, report)
    is_game = simulator is not None and type(simulator).won is not Simulator.won
    wins = sum(bool(simulator.won(state)) for state in last) if simulator and is_game else None
    return SampledEvaluation(returns, int(np.count_nonzero(~terminated)) * truncates, gamma, wins)


def _default_limit(problem: Any, policy: Policy | Actor) -> int:
    """For a total with no limit of its own. An episode that is sure to end is left to."""
    if isinstance(problem, MDP) and isinstance(policy, Policy):
        chain = SparseMDP.of(problem, 1.0).mixed(policy.on_pairs(problem.action_sets))
        if (sure_to_end(chain)[0] | problem.terminal)[problem.start_probabilities > 0].all():
            return max(LONGEST_ENDING_EPISODE, time_limit(problem))
    return time_limit(problem)


def _on_model(
    mdp: MDP, policy: Policy, count: int, gamma: float, steps: int, rng: Generator, report: Progress
) -> Episodes:
    """All episodes take their steps together, so that a plan's rules are each worked out once."""
    starts = rng.choice(len(mdp.states), count, p=mdp.start_probabilities)
    episodes, random = Episodes(np.zeros(count), starts, mdp.terminal[starts]), new_splitmix64(rng)
    done = 0
    while done < steps and (live := np.count_nonzero(~episodes.terminated)):
        if policy.horizon or not done:
            rule = policy.at_step(done)
            pairs = mdp.action_sets.find(rule.support.state, rule.support.action)
            indices = frozen(rule.support.first, np.uint32), frozen(pairs, np.uint32)
            draws = *indices, frozen(rule.probability, np.float64)
        stride = 1 if policy.horizon else min(_STEPS_BETWEEN_REPORTS // int(live) + 10, steps - done)
        rollout_loop.follow_model(alias_sampler(mdp), *draws, random, episodes, gamma, gamma**done, stride)
        done += stride
        report(f"step {done:,} of {live:,} episodes", np.inf)
    return episodes


def _on_simulator(
    env: SimulatorEnv, policy: Any, actor: Actor, count: int, gamma: float, steps: int, rng: Generator, report: Progress
) -> Episodes:
    compiled, answer = _compiled_policy(env, policy, actor)
    episodes = Episodes(np.zeros(count), np.zeros((count, len(env.state)), np.int64), np.zeros(count, np.bool_))
    position = np.zeros(1, rollout_loop.POSITION)[0]
    parts = env.simulator.compiled_rules, compiled, env.state, env.allowed, new_splitmix64(rng), episodes
    arguments = (*parts, position, gamma, steps, _STEPS_BETWEEN_REPORTS)
    follow, reported = bind(rollout_loop.follow_rules, *arguments), -1
    while position["episode"] < count:
        if follow(*arguments):
            answer(int(position["step"]))
        if position["episode"] > reported:
            report(f"episode {(reported := int(position['episode'])):,} of {count:,}", np.inf)
    return episodes


def _compiled_policy(env: SimulatorEnv, policy: Any, actor: Actor) -> tuple[Any, Callable[[int], None]]:
    """The policy as the kernel takes it, and what to call with the step where that has no action."""
    if isinstance(policy, str):
        return rollout_loop.UniformPolicy(), lambda _: None
    if isinstance(policy, Run) and (compiled := policy.compiled_actor(env)):
        return compiled, lambda _: None
    capacity, key = _MOST_TABULATED // max(len(env.allowed), 16) + 2, np.zeros(len(env.state) + 1, np.int64)
    state_index, status = new_state_index(key[None][:0], capacity), np.zeros(capacity, np.int8)
    probability = np.zeros((capacity, len(env.allowed)))
    by_step = actor.horizon is not None
    table = rollout_loop.TabulatedPolicy(state_index, key, by_step, np.zeros(1, np.int64), status, probability)
    # A function may draw its answer at random, so it is asked every time until it has proved to repeat itself.
    calls_to_check: float = REPEATED_CALLS if callable(policy) or is_foreign_model(policy) else 0

    def answer(step: int) -> None:
        nonlocal calls_to_check
        if state_index.used[0] == capacity:
            state_index.used[0], state_index.scratch[:], status[:], probability[:] = 0, 0, rollout_loop.ASK, 0.0
            return
        row, decision = probability[table.row[0]], actor.decide(env.state.copy(), env.allowed, step)
        earlier, row[:] = row.tobytes() if calls_to_check and row.any() else None, 0.0
        if isinstance(decision, dict):
            row[list(decision)] = np.array(list(decision.values())) / sum(decision.values())
        else:
            row[decision if env.allowed[decision] else env.allowed.argmax()] = 1.0
        if earlier:
            calls_to_check = calls_to_check - 1 if earlier == row.tobytes() else math.inf
        status[table.row[0]] = rollout_loop.USE_ONCE if calls_to_check else rollout_loop.KEEP

    return table, answer


def _on_environment(
    runner: RolloutRunner, count: int, gamma: float, truncates: bool, report: Progress
) -> SampledEvaluation:
    returns, outcomes, truncated = np.zeros(count), [], 0
    for episode in range(count):
        for step, transition in enumerate(runner.episode()):
            returns[episode] += gamma**step * transition.reward
        truncated += transition.truncated and (truncates or step + 1 < runner.limit)
        outcomes.append(runner.won())
        report(f"episode {episode + 1:,} of {count:,}", np.inf)
    return SampledEvaluation(returns, truncated, gamma, None if None in outcomes else outcomes.count(True))
