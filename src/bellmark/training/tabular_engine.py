"""Driving the compiled loop: reserving memory, stopping at checkpoints, and looking for trouble in between."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bellmark._jit.tuple_methods import call_bound
from bellmark._util.arrays import Floats, Indices
from bellmark.agents.base import CompiledAgent
from bellmark.data.transitions import Transition, checked_transition, read_transitions
from bellmark.errors import BellmarkError
from bellmark.kernels import loop
from bellmark.kernels.indexing import MaskedActions
from bellmark.kernels.state import NONE, UNLIMITED, state_dict
from bellmark.kernels.update_record import UpdateRecord
from bellmark.model.mdp import MDP
from bellmark.model.spaces import LogSpace, Space
from bellmark.runs.run import Run, recent_return
from bellmark.runs.scoring import Scorer
from bellmark.runs.table_run import TableRun
from bellmark.runs.update import Update, new_update_record, read_update
from bellmark.sources.log_source import LogReplay, unavailable
from bellmark.sources.source import Source
from bellmark.sources.source_factory import open_source
from bellmark.training.divergence import check_divergence
from bellmark.training.early_stopping import EarlyStopping
from bellmark.training.engine import RunOptions
from bellmark.training.eval_schedule import EvalSchedule
from bellmark.training.initialisation import check_followed, init_state
from bellmark.training.recording import recorded_rows
from bellmark.training.validation import check_indices, check_problem, check_shapes

_SECONDS_BETWEEN_LOOKS = 0.05
_MOST_COPIED = 2_000_000
_MOST_RECORDED = 2**16


class TabularEngine:
    """What `bm.Learner` drives for every agent that the compiled loop runs."""

    run_class: ClassVar[type[Run]] = TableRun
    is_enumerated = True

    def __init__(self, problem: Any, agent: CompiledAgent, options: RunOptions) -> None:
        randomness = np.random.default_rng([options.seed, 1])
        self._start(open_source(problem, options.gamma, options.max_episode_steps, randomness), agent, options)

    def _start(self, source: Source, agent: CompiledAgent, options: RunOptions) -> None:
        agent, seed = agent.suited_to(source.bias_persists), options.seed
        self.source, self.agent, self.seed, self.score_every = source, agent, seed, options.score_every
        self._rebuild(source.states_after(0), 0)
        self._chunk = max(source.chunk // agent.updates_per_step, 1)
        self._recorded: list[NDArray[np.void]] | None = None
        self._needs_reset = False
        self._begin()

    def _begin(self) -> None:
        """Take the learner's state as it now is for the point of departure."""
        self._eval_schedule = EvalSchedule(self._scorer(self.source.mdp) if self.source.mdp else None, self.score_every)
        self._initial_size = float(np.abs(self.learner.value_function.weights).max(initial=0.0))
        self._planning_due = self.agent.next_planning_step(self.counters["steps"])

    def _scorer(self, mdp: MDP) -> Scorer:
        return Scorer(mdp, self.agent, self.learner.policy)

    @property
    def counters(self) -> Any:
        return self.learner.counters

    def start_recording(self) -> None:
        self._recorded = []

    def early_stopping(self, episodes: int) -> Callable[[], bool]:
        if self.agent.learns_v:
            raise BellmarkError(f"{self.agent.name} never changes its policy. Leave out until_stable.")
        stopping = EarlyStopping(episodes, int(self.counters["episodes"]))
        return lambda: stopping.reached(self.learner)

    def recent_return(self) -> float | None:
        return recent_return(self.learner.returns, self.counters, self.source.mdp)

    def state(self) -> Any:
        self._get_ready(1)
        self.source.prepare(self.learner)
        return self.source.space.states[self.counters["state"]]

    def step(self, action: Any) -> Update:
        self.state()
        if action is not None:
            self.counters["next_action"] = self._local_action(self.counters["state"], action)
        return self._recorded_step(lambda record: self._go(int(self.counters["steps"]) + 1, UNLIMITED, record))

    def advance(self, steps: int, episodes: int) -> None:
        """Go some way towards those totals, and return soon."""
        done, begun, record = int(self.counters["steps"]), time.perf_counter(), None
        if self._recorded is not None:
            self._chunk = min(self._chunk, _MOST_RECORDED)
            record = new_update_record(len(self.source.space.actions), self._chunk)
        self._go(min(steps, done + self._chunk), episodes, record)
        if self.counters["steps"] == done + self._chunk:
            haste = _SECONDS_BETWEEN_LOOKS / (time.perf_counter() - begun + 1e-9)
            self._chunk = min(int(self._chunk * min(max(haste, 0.25), 8)) or 1, self.source.longest_chunk)

    def replay(self, given: Any, final: Any, columns: Any) -> Iterator[None]:
        """Learn from a log, a stretch at each turn."""
        space = self._present_space()
        replay = LogReplay(steps := read_transitions(given, final, columns, space.costs), space, self.learner)
        check_followed(self.agent, self.learner, space, steps)
        record = None if self._recorded is None else new_update_record(len(space.actions), _MOST_RECORDED)
        stretch = max(_MOST_RECORDED // (1 + self.agent.updates_per_step // 100), 1)
        self._needs_reset = self.source.mdp is None
        while self.counters["steps"] < replay.end:
            self._go(min(replay.end, int(self.counters["steps"]) + stretch), UNLIMITED, record, replay)
            yield

    def observe(self, transition: Transition, next_action: Any) -> Update:
        row = checked_transition(1, transition)
        return self._recorded_step(lambda record: self._observe(row, next_action, record))

    def _recorded_step(self, step: Callable[[UpdateRecord], None]) -> Update:
        record = new_update_record(len(self.source.space.actions))
        step(record)
        return self._update(record)

    def _update(self, record: UpdateRecord) -> Update:
        return read_update(record, self.learner, self.agent, self.source.space)

    def _go(self, steps: int, episodes: int, record: UpdateRecord | None, replay: LogReplay | None = None) -> None:
        """Act or replay until those totals, or until a solve is due or no more checkpoints fit."""
        most = max(_MOST_COPIED // max(len(self.learner.value_function.weights), len(self.learner.visits)), 1)
        due, until = self._eval_schedule.plan(min(steps, self._planning_due), most)
        (self._reserve if replay else self._get_ready)(until - int(self.counters["steps"]))
        copies, before = np.empty((len(due), len(self.learner.value_function.weights))), self._counts()
        try:
            reached = (replay or self.source).advance(self.learner, record, np.array((*due, until)), episodes, copies)
        finally:  # an environment may raise at any step
            self._record(record, *before)
        self._settle(due[:reached], copies[:reached])

    def _observe(self, row: Transition, next_action: Any, record: UpdateRecord | None) -> None:
        space, mdp = self.source.space, self.source.mdp
        state, next_state = space.states.index(row.state), space.states.index(row.next_state)
        terminated = bool(row.terminated or (mdp is not None and mdp.terminal[next_state]))
        action = self._local_action(state, row.action)
        following = NONE if next_action is None or terminated else self._local_action(next_state, next_action)
        self._reserve(1)
        if self.counters["state"] != state:
            self._abandon()
        self.counters["state"], self.counters["next_action"], self._needs_reset = state, action, mdp is None
        (due, _), before = self._eval_schedule.plan(int(self.counters["steps"]) + 1, 1), self._counts()
        outcome = space.to_user_sign(float(row.reward)), next_state, terminated, bool(row.truncated), following, False
        call_bound(loop.observe, self.learner, record, *outcome)
        self._record(record, *before)
        self._settle(due, self.learner.value_function.weights[None])

    def _counts(self) -> tuple[int, int]:
        return int(self.counters["steps"]), int(self.counters["episodes"])

    def _record(self, record: UpdateRecord | None, steps_before: int, episodes_before: int) -> None:
        if self._recorded is not None and record is not None:
            self._recorded.append(recorded_rows(record.step, self.learner, steps_before, episodes_before))

    def _settle(self, due: tuple[int, ...], copies: Floats) -> None:
        check_divergence(self.learner, self.agent, self.source, self._initial_size)
        self._eval_schedule.score(due, copies)
        if self.counters["steps"] == self._planning_due:
            self._planning_due = self.agent.next_planning_step(self.counters["steps"])
            self.agent.plan_in_python(self.learner)

    def _local_action(self, state: int, action: Any) -> int:
        offered, space = self.learner.indexing.offered(state).tolist(), self.source.space
        position = space.actions.index(action)
        if position not in (space.tried[state] if isinstance(space, LogSpace) else offered):
            raise unavailable(self._present_space(), state, action)
        return int(offered.index(position))

    def _abandon(self) -> None:
        """End the episode where it stands."""
        if self.counters["episode_steps"]:
            call_bound(loop.abandon, self.learner)
        self.counters["state"] = self.counters["next_action"] = NONE

    def _get_ready(self, steps: int) -> None:
        """An environment cannot be put where a replay or a saved run left off, so it begins a new episode."""
        self._reserve(steps)
        if self._needs_reset and self.source.acts:
            self._abandon()
            self._needs_reset = False

    def _reserve(self, steps: int) -> None:
        """Kernels cannot allocate, so make room beforehand for all that so many steps could bring."""
        states, have = self.source.states_after(steps), len(self.learner.state_visits)
        outcomes = self.agent.outcomes_needed(self.learner.rule, self.source.new_outcomes(steps))
        if states > have or outcomes > self._outcome_capacity:
            known = state_dict(self.learner)
            self._rebuild(have if states <= have else 2 * states, max(2 * outcomes, self._outcome_capacity))
            self._fill(known)

    def _rebuild(self, states: int, outcomes: int) -> None:
        self.learner = init_state(self.agent, self.source, self.seed, states, outcomes)
        self._outcome_capacity = outcomes

    def _fill(self, known: Mapping[str, NDArray[Any]]) -> None:
        for name, array in self._state_dict().items():
            if name in known:
                array[: len(known[name])] = known[name]

    def _state_dict(self) -> dict[str, NDArray[Any]]:
        return state_dict(self.learner) | state_dict(self.source.stepper, "world.")

    def restore(self, run: Run) -> None:
        self.source.restore(run)
        check_problem(run, self.source)
        outcomes = next((array for name, array in run.state_dict.items() if name.endswith(".outcomes")), ())
        self._rebuild(max(len(run.state_dict.get("state_visits", ())), len(self.source.space.states)), len(outcomes))
        check_shapes(run.state_dict, self._state_dict())
        self._fill(run.state_dict)
        check_indices(self.learner)
        self._begin()
        self._eval_schedule.restore(run.checkpoints, run.steps)
        self._initial_size = max(self._initial_size, self.counters["largest_error"])
        self._needs_reset = self.source.stepper is None

    def _present_space(self, offered: Indices | None = None) -> Space | MDP:
        """With the actions that each state of an environment was last seen to offer, or a copy of those."""
        space, indexing = self.source.space, self.learner.indexing
        if isinstance(space, Space) and isinstance(indexing, MaskedActions):
            return replace(space, offered=indexing.available if offered is None else offered)
        return space

    def snapshot(self) -> Run:
        return self.result()

    def result(self) -> TableRun:
        arrays = {name: array.copy() for name, array in self._state_dict().items()}
        return TableRun(
            agent=self.agent,
            space=self._present_space(arrays.get("indexing.available")),
            gamma=self.source.gamma,
            max_episode_steps=self.source.episode_limit,
            seed=self.seed,
            state_dict=arrays,
            checkpoints=self._eval_schedule.rows,
            score_every=self.score_every,
            environment=self.source.description,
            simulator=self.source.simulator,
            own_code=self.agent.own_code,
            recorded=None if self._recorded is None else tuple(self._recorded),
        )
