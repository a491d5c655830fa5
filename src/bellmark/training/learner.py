"""A learner that can be stepped, steered, run at full speed or shown transitions; and `learn`, built on it."""

import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from bellmark._jit.rng import Seed, generator
from bellmark._util.arrays import Floats
from bellmark._util.calls import checked_call
from bellmark.agents.base import Agent
from bellmark.agents.registry import as_agent, engine_class
from bellmark.data.transitions import Transition, is_log, read_transitions
from bellmark.errors import BellmarkError, whole_number
from bellmark.kernels.state import UNLIMITED
from bellmark.model.mdp import checked_gamma
from bellmark.model.policy import Policy
from bellmark.runs.run import Run
from bellmark.runs.update import Update
from bellmark.training.engine import RunOptions, TransitionEngine
from bellmark.training.interrupts import interrupt_held
from bellmark.training.recording import MOST_RECORDED, check_recordable

DEFAULT_STEPS = 100_000


class Learner:
    """An agent on a problem, which can be stepped, steered, shown transitions or run at full speed.

    Parameters
    ----------
    problem
        An MDP, a simulator, a Gymnasium environment, or a log. A log is a frame, which is read as `estimate` reads it,
        or a list of (state, action, reward, next_state[, terminated[, truncated]]).
    agent
        An agent, its class or its name. The default is Q-learning.
    rng
        A seed or a NumPy Generator. The same seed gives the same run.
    gamma, max_episode_steps
        The discount and the longest episode, in place of the problem's own.
    score_every
        The steps between the points of the run's curve. By default they are spaced so that scoring costs little.
    record
        Whether to keep every transition, for the run's `log`.
    final, columns
        For a log, as in `estimate`.

    Examples
    --------
    >>> learner = bm.Learner(bm.world("cliff"), bm.QLearning(learning_rate=0.5), rng=0)
    >>> update = learner.step("north")
    >>> update.old, update.new
    (0.0, -0.5)
    >>> learner.run(999).steps
    1000
    """

    _recording_since: int | None = None

    @checked_call
    def __init__(
        self,
        problem: Any,
        agent: Agent | type[Agent] | str | None = None,
        *,
        rng: Seed = None,
        gamma: float | None = None,
        max_episode_steps: int | None = None,
        score_every: int | None = None,
        record: bool = False,
        final: Any = None,
        columns: Any = None,
    ) -> None:
        problem = _read_if_log(problem, final, columns, first=True)
        gamma = None if gamma is None else checked_gamma(gamma)
        limit, every = _count("max_episode_steps", max_episode_steps), _count("score_every", score_every)
        self.agent = as_agent(agent)
        if lost := [name for name, value in self.agent if isinstance(value, str) and value == "given"]:
            raise BellmarkError(f"This agent is from a saved run, which only resumes. Give its {lost[0]} again.")
        seed = int(generator(rng).integers(2**63))
        self._engine = engine_class(self.agent)(problem, self.agent, RunOptions(seed, gamma, limit, every))
        if record:
            self._start_recording()

    @classmethod
    @checked_call
    def from_run(cls, run: Run, problem: Any = None, agent: Agent | None = None, *, record: bool = False) -> Learner:
        """Go on from `run`. A run on a model brings its own; `agent` is needed where the run used your code."""
        if not isinstance(run, Run):
            raise BellmarkError(f"A run is needed, not {run!r:.60}. Get one from bm.learn or bm.load.")
        if run.own_code and agent is None and not run.agent.own_code:
            raise BellmarkError("This run learned by your own code, which no file holds. Pass the same agent= again.")
        if getattr(problem, "gamma", None) not in (None, run.gamma):
            raise BellmarkError(
                f"This run keeps its gamma {run.gamma:g}, but the problem has {problem.gamma:g}. "
                "Leave out the problem, or start a new run with initial_q=run."
            )
        learner = cls.__new__(cls)
        learner.agent = run.agent if agent is None else as_agent(agent)
        problem = run.problem() if problem is None else _read_if_log(problem)
        options = RunOptions(run.seed, run.gamma, run.max_episode_steps, run.score_every)
        learner._engine = engine_class(learner.agent)(problem, learner.agent, options)
        learner._engine.restore(run)
        if record:
            learner._start_recording()
        return learner

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy resumes from the run so far. The compiled parts share memory in ways that pickle would lose."""
        return type(self).from_run, (self.result(), None, self.agent)

    @property
    def steps(self) -> int:
        """All so far, those before a resumption included."""
        return int(self._engine.counters["steps"])

    @property
    def episodes(self) -> int:
        """Those that have ended."""
        return int(self._engine.counters["episodes"])

    @property
    def recent_return(self) -> float | None:
        """The mean of the last 100 episodes, exploration included. None until one has ended."""
        return self._engine.recent_return()

    @property
    def state(self) -> Any:
        """Where the agent stands."""
        return self._engine.state()

    @property
    def q(self) -> Floats:
        """A copy of the action values, as states × actions."""
        return self._engine.snapshot().q

    @property
    def policy(self) -> Policy:
        """The greedy policy as it stands."""
        return self._engine.snapshot().policy

    def result(self) -> Run:
        """All that has been learned so far, as a copy."""
        return self._engine.result()

    def step(self, action: Any = None) -> Update:
        """Take one step, with `action` if it is given, and report what was learned."""
        return self._engine.step(action)

    @checked_call
    def observe(
        self,
        state: Any,
        action: Any,
        reward: float,
        next_state: Any,
        terminated: bool = False,
        *,
        next_action: Any = None,
    ) -> Update:
        """Learn from one given transition. SARSA takes `next_action`, or else chooses one."""
        transition = Transition(state, action, reward, next_state, terminated)
        return self._transitions("be shown a transition").observe(transition, next_action)

    @checked_call
    def replay(
        self,
        transitions: Any,
        *,
        final: Any = None,
        columns: Any = None,
        progress: Callable[[Learner], object] | None = None,
    ) -> None:
        """Learn from a log, read as `estimate` reads it, or from a list of transitions.

        Each is (state, action, reward, next_state[, terminated[, truncated]]), and one that does not begin where the
        last one ended starts a new episode.
        """
        if isinstance(transitions, str | os.PathLike):
            raise BellmarkError(f"The transitions are only a file's name. Give bm.read_log({str(transitions)!r}).")
        with interrupt_held() as interrupts:
            for _ in self._transitions("replay transitions").replay(transitions, final, columns):
                if interrupts or (progress and progress(self) is True):
                    break

    @checked_call
    def run(
        self,
        steps: int | None = None,
        *,
        episodes: int | None = None,
        until_stable: int | None = None,
        progress: Callable[[Learner], object] | None = None,
    ) -> Run:
        """Take that many more steps or episodes, whichever ends first, and return the result so far.

        `until_stable` also stops once the greedy policy has not changed for that many episodes. `progress` is called
        with the learner several times a second, and stops it by returning True.
        """
        if steps is None and episodes is None:
            steps = 100 * DEFAULT_STEPS if until_stable else DEFAULT_STEPS
        last_step, last_episode = _total("steps", self.steps, steps), _total("episodes", self.episodes, episodes)
        stable_for = None if until_stable is None else whole_number("until_stable", until_stable, 1)
        is_stable = stable_for and self._transitions("stop at a stable policy").early_stopping(stable_for)
        if self._recording_since is not None:
            check_recordable(steps, episodes, self.steps - self._recording_since)
            last_step = min(last_step, self._recording_since + MOST_RECORDED)
        with interrupt_held() as interrupts:
            while self.steps < last_step and self.episodes < last_episode and not interrupts:
                self._engine.advance(last_step, self.episodes + 1 if is_stable else last_episode)
                if (progress and progress(self) is True) or (is_stable and is_stable()):
                    break
        if self._recording_since is not None and self.steps == self._recording_since + MOST_RECORDED:
            warnings.warn(f"Stopped after {MOST_RECORDED:,} steps, which are as many as a log holds.", stacklevel=3)
        return self.result()

    def _start_recording(self) -> None:
        self._transitions("record transitions").start_recording()
        self._recording_since = self.steps

    def _transitions(self, wanted: str) -> TransitionEngine:
        if not isinstance(self._engine, TransitionEngine):
            raise BellmarkError(
                f"{self.agent.name} cannot {wanted}. Use an agent that keeps a table, such as q-learning."
            )
        if not self._engine.is_enumerated:
            raise BellmarkError(f"A linear agent can {wanted} only where states are listed. Use a model.")
        return self._engine


def _read_if_log(problem: Any, final: Any = None, columns: Any = None, *, first: bool = False) -> Any:
    if is_log(problem):
        return read_transitions(problem, final, columns, first=first)
    if (final, columns) != (None, None):
        raise BellmarkError("final and columns are for a log. Leave them out, or give them where the model is read.")
    return problem


def _count(name: str, value: object) -> int | None:
    return None if value is None else min(whole_number(name, value, least=1), UNLIMITED)


def _total(name: str, so_far: int, more: object) -> int:
    return UNLIMITED if more is None else min(so_far + whole_number(name, more), UNLIMITED)


def learn(
    problem: Any,
    agent: Agent | type[Agent] | str | None = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    rng: Seed = None,
    gamma: float | None = None,
    max_episode_steps: int | None = None,
    until_stable: int | None = None,
    score_every: int | None = None,
    record: bool = False,
    final: Any = None,
    columns: Any = None,
    progress: Callable[[Learner], object] | None = None,
) -> Run:
    """Learn by trial and error, or from a log, once through.

    Parameters
    ----------
    problem
        An MDP, a simulator, a Gymnasium environment, or a log. A log is a frame, which is read as `estimate` reads it,
        or a list of (state, action, reward, next_state[, terminated[, truncated]]).
    agent
        An agent, its class or its name. The default is Q-learning.
    steps, episodes
        Learning stops at whichever comes first. The default is 100,000 steps.
    until_stable
        Also stop once the greedy policy has not changed for this many episodes.
    rng
        A seed or a NumPy Generator. The same seed gives the same run.
    gamma, max_episode_steps
        The discount and the longest episode, in place of the problem's own.
    score_every
        The steps between the points of the run's curve. By default they are spaced so that scoring costs little.
    record
        Whether to keep every transition, for the run's `log`.
    final, columns
        For a log, as in `estimate`.
    progress
        A function that is called with the `Learner` several times a second, and stops it by returning True.

    Returns
    -------
    Run
        The values, the policy and, on a model, its exact `gap` to the optimum. Ctrl-C stops with a warning, and returns
        what has been learned, marked as `interrupted`.

    References
    ----------
    Sutton and Barto, Reinforcement Learning, 2018, chapter 6. Each agent's help has its own source.

    Examples
    --------
    >>> run = bm.learn(bm.world("cliff"), "q-learning", steps=50_000, rng=0)
    >>> run.gap, run.policy[3, 0]
    (0.0, 'north')
    """
    problem = _read_if_log(problem, final, columns, first=True)
    limits: dict[str, Any] = {"max_episode_steps": max_episode_steps, "score_every": score_every}
    learner = Learner(problem, agent, rng=rng, gamma=gamma, record=record, **limits)
    return _drive(learner, problem, steps, episodes, until_stable, progress)


def resume(
    run: Run,
    problem: Any = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    agent: Agent | None = None,
    until_stable: int | None = None,
    record: bool = False,
    progress: Callable[[Learner], object] | None = None,
) -> Run:
    """Go on from a run. On a model, the result equals one unbroken run.

    Parameters
    ----------
    run
        What `learn` or `load` returned.
    problem
        A run brings its own, unless that was a simulator of yours or an environment that its id cannot make again.
        A run of a log goes on with another log of the same states and actions.
    steps, episodes
        How many more to take.
    agent
        Give one to change the settings, or to hand back code of your own.
    until_stable, record, progress
        As in `learn`.

    Returns
    -------
    Run
        A new run, whose counts include the earlier one's.

    Examples
    --------
    >>> bm.resume(bm.learn(bm.world("cliff"), steps=1000, rng=0), steps=500).steps
    1500
    """
    problem = _read_if_log(problem)
    learner = Learner.from_run(run, problem, agent, record=record)
    return _drive(learner, problem, steps, episodes, until_stable, progress)


def _drive(
    learner: Learner,
    problem: Any,
    steps: int | None,
    episodes: int | None,
    until_stable: int | None,
    progress: Callable[[Learner], object] | None,
) -> Run:
    """Ctrl-C keeps what has been learned."""
    try:
        if not is_log(problem):
            return learner.run(steps, episodes=episodes, until_stable=until_stable, progress=progress)
        if (steps, episodes, until_stable) != (None, None, None):
            raise BellmarkError("Transitions are replayed once, whole. Leave out steps, episodes and until_stable.")
        learner.replay(problem, progress=progress)
        return learner.result()
    except KeyboardInterrupt:
        warnings.warn(f"Interrupted after {learner.steps:,} steps. The run holds what was learned.", stacklevel=4)
        return replace(learner.result(), interrupted=True)
