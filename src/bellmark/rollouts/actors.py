"""From a policy in any form to a function that acts in an environment."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete

from bellmark.envs.inspection import action_labels, model_behind
from bellmark.errors import BellmarkError
from bellmark.features.basis_factory import inner_problem
from bellmark.labels import Labels, label_text
from bellmark.model.dynamics import SUM_TOLERANCE
from bellmark.model.mdp import MDP
from bellmark.model.policy import Policy
from bellmark.model.policy_forms import as_policy, bare_policy, is_foreign_model, predictor
from bellmark.model.simulator import Simulator
from bellmark.model.spaces import plain_label
from bellmark.runs.run import Run
from bellmark.sources.gym_source import DiscreteGymSource, policy_in_environment

Decision = int | dict[int, float]
"""An environment's action, or the weight of each."""


class Actor(NamedTuple):
    decide: Callable[[Any, Any, int], Decision]
    """Takes an observation, its action mask or None, and the step of the episode."""
    horizon: int | None = None


def actor_for(problem: Any, env: Any, policy: Any) -> Actor:
    """`env` is `problem`, or its environment if that is a model or a simulator, whose policies speak in labels."""
    if isinstance(policy, Actor):
        return policy
    if isinstance(problem, MDP):
        return _table_actor(env, as_policy(problem, policy))
    actions = action_labels(env)
    if isinstance(policy, Run) and (act := policy.actor(env)):
        return Actor(act)
    if isinstance(policy, str) and policy == "uniform":
        return Actor(lambda _, mask, __: {it: 1.0 for at, it in enumerate(actions) if mask is None or mask[at]})
    if is_foreign_model(policy):
        predict = predictor(policy)
        return Actor(lambda observation, mask, _: _decision(actions, predict(observation, mask), observation))
    if isinstance(problem, Simulator):
        return _simulator_actor(problem, env, policy)
    if callable(policy):
        return Actor(lambda observation, *_: _decision(actions, policy(observation), observation))
    if isinstance(policy, Run):
        inner = inner_problem(env)
        has_names = isinstance(inner, Simulator) and inner.actions != actions
        if has_names and policy.is_of_log and set(policy.actions) <= set(inner.actions):
            return _simulator_actor(inner, env.unwrapped, policy)
        if _predicts(policy, env):
            return Actor(lambda observation, mask, _: policy.predict(observation, action_masks=mask)[0].item())
    return _table_actor(env, policy_in_environment(env, lambda: DiscreteGymSource.space_of(env), policy))


def _predicts(run: Run, env: Any) -> bool:
    """Whether it is to act by `predict` and not by label. One from another problem could do that unnoticed."""
    if run.mdp is not None or run.is_of_log:
        if model_behind(env) is not None or (run.mdp is not None and isinstance(run.states[0], int)):
            return False
    elif run.environment is None:
        return not run.is_stochastic
    space = env.observation_space
    spare = len(run.states) - space.n if isinstance(space, Discrete) else 0  # a model may add a terminal state
    fits = len(run.actions) == env.action_space.n and spare in (0, 1)
    if run.is_of_log:  # it may have seen only a part
        parts = {label_text(state).count(",") for state in (run.states[0], plain_label(deepcopy(space).sample()))}
        fits = len(parts) == 1 and set(run.actions) <= set(action_labels(env))
        fits &= not isinstance(space, Discrete) or all(state in space for state in run.states if isinstance(state, int))
    if not fits:
        raise BellmarkError(
            f"This run learned on another problem, with {len(run.states):,} states and {len(run.actions)} actions. "
            "Give the one that it learned on."
        )
    return not run.is_stochastic


def _decision(actions: Labels, given: Any, state: Any, first: int | None = None) -> Decision:
    """From a label, or {label: probability}. The environment's actions count from `first`, or are the labels."""

    def action(label: Any) -> int:
        if (position := actions.match(plain_label(label))) is None:
            raise BellmarkError(f"In state {state!r:.60} the policy gives {label!r:.60}. Give one of {actions}.")
        return int(actions[position] if first is None else first + position)

    if not isinstance(given, Mapping):
        return action(given)
    if not (min(given.values(), default=-1) >= 0 and abs(sum(given.values()) - 1) <= SUM_TOLERANCE):
        raise BellmarkError(f"In state {state!r:.60} the policy gives {given!r:.60}. Give probabilities that sum to 1.")
    return {action(label): float(chance) for label, chance in given.items() if chance}


def _table_actor(env: Any, policy: Policy) -> Actor:
    """`policy` is over the environment's own states, or over those of its model."""
    mdp, first = model_behind(env), int(env.action_space.start)
    by_model = mdp is not None and policy.states is mdp.states
    rule_at = lru_cache(256)(policy.at_step)

    def decide(observation: Any, mask: Any, step: int) -> Decision:
        rule = rule_at(step) if policy.horizon else policy
        state = env.unwrapped.state if by_model else rule.states.index(plain_label(observation))
        if rule.choices[state] < 0:
            raise BellmarkError(f"The policy has no action for state {observation!r}. Give one.")
        if not rule.is_stochastic:
            return first + int(rule.choices[state])
        chances = zip(rule.support[state].tolist(), rule.probability[rule.support.pairs(state)].tolist(), strict=True)
        return {first + action: chance for action, chance in chances}

    return Actor(decide, policy.horizon)


def _simulator_actor(simulator: Simulator, env: Any, policy: Any) -> Actor:
    if isinstance(policy, Run) and policy.mdp is None and not policy.is_of_log:
        return _run_actor(simulator, policy)
    policy = policy.policy if isinstance(policy, Run) else policy if callable(policy) else bare_policy(None, policy)
    if not (callable(policy) or isinstance(policy, Mapping)):
        raise BellmarkError(
            f"The policy is {policy!r:.60}. Give a run, a mapping, a function of the state or 'uniform'."
        )
    horizon = policy.horizon if isinstance(policy, Policy) else None
    rule_at = lru_cache(256)(policy.at_step) if horizon else lambda _: policy

    def look_up(rule: Mapping[Any, Any], state: tuple[int, ...]) -> Any:
        for label in (state, label_text(state), *state[: len(state) == 1]):
            if (action := rule.get(label)) is not None:
                return action
        raise BellmarkError(
            f"The policy has no action for state {state}. A table knows only its own board; "
            "weights of features (linear-q) carry over to others."
        )

    def decide(_: Any, mask: Any, step: int) -> Decision:
        rule, state = rule_at(step), env.label
        decision = _decision(simulator.actions, rule(state) if callable(rule) else look_up(rule, state), state, 0)
        for action in decision if isinstance(decision, dict) else [decision]:
            if not mask[action]:
                raise BellmarkError(
                    f"In state {state} the policy gives {simulator.actions[action]!r}, which the rules do not allow "
                    f"there. Give one of {[simulator.actions[other] for other in np.flatnonzero(mask)[:12]]}."
                )
        return decision

    return Actor(decide, horizon)


def _run_actor(simulator: Simulator, run: Run) -> Actor:
    """For a run on a simulator, which also acts in the states that it never met."""
    same_actions = run.actions == simulator.actions or run.actions.sequence == range(len(simulator.actions))
    if not same_actions or any(len(np.ravel(state)) != len(simulator.sizes) for state in run.states[:1]):
        raise BellmarkError("This run learned on another problem. Only weights of features (linear-q) carry over.")
    if run.is_stochastic:  # on a simulator, the only policy that can be given to follow is the uniform one
        return Actor(lambda _, mask, __: dict.fromkeys(np.flatnonzero(mask).tolist(), 1.0))
    return Actor(lambda obs, mask, _: int(np.where(mask, run.preferences(obs)[0][0].clip(-1e300), -np.inf).argmax()))
