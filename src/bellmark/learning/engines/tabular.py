"""Driving the compiled loop: making room, stopping at checkpoints, and looking for trouble in between."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bellmark.learning.agents.tabular import DynaQ, ModelBased, TableAgent
from bellmark.learning.engines.building import check_followed, new_mind
from bellmark.learning.engines.checkpoints import Checkpoints
from bellmark.learning.engines.health import check_health
from bellmark.learning.engines.recording import recorded_rows
from bellmark.learning.engines.refitting import next_refit, refit
from bellmark.learning.engines.restoring import check_indices, check_problem, check_shapes
from bellmark.learning.kernels import loop
from bellmark.learning.kernels.mind import NONE, Journal, Masked, memory
from bellmark.learning.results.runs import Run, recent_return
from bellmark.learning.results.scoring import Scorer
from bellmark.learning.results.table_runs import TableRun
from bellmark.learning.results.updates import Update, new_journal, read_journal
from bellmark.learning.sources.base import UNLIMITED, Source
from bellmark.learning.sources.replays import Replay, Transition, checked_transition, read_transitions, unavailable
from bellmark.learning.sources.spaces import LogSpace, Space
from bellmark.model.arrays import Floats, Indices
from bellmark.model.mdp import MDP
from bellmark.model.methods import bind

_SECONDS_BETWEEN_LOOKS = 0.05
_MOST_COPIED = 2_000_000
_MOST_JOURNALLED = 2**16


class TableLearner:
    """What `bm.Learner` drives for every agent that the compiled loop runs."""

    def __init__(self, source: Source, agent: TableAgent, seed: int, score_every: int | None) -> None:
        agent = agent.suited_to(source.mdp, source.gamma, len(source.space.actions) if source.acts else 1)
        self.source, self.agent, self.seed, self.score_every = source, agent, seed, score_every
        self.mind, self._outcome_room = new_mind(agent, source, seed, source.states_after(0), 0), 0
        self._chunk = max(source.chunk // (1 + getattr(agent, "planning_steps", 0)), 1)
        self._recorded: list[NDArray[np.void]] | None = None
        self._environment_astray = False
        self._begin()

    def _begin(self) -> None:
        """Take the mind as it now is for the point of departure."""
        self._checkpoints = Checkpoints(self._scorer(self.source.mdp) if self.source.mdp else None, self.score_every)
        self._initial_size = float(np.abs(self.mind.store.weights).max(initial=0.0))
        self._refit_due = self._next_refit()

    def _scorer(self, mdp: MDP) -> Scorer:
        return Scorer(mdp, self.agent, self.mind.policy)

    def need_states(self, action: str) -> None:
        """Refuse `action` if the learner keeps no list of states. A table always does."""

    @property
    def clock(self) -> Any:
        return self.mind.clock

    def start_recording(self) -> None:
        self.need_states("record transitions")
        self._recorded = []

    def recent_return(self) -> float | None:
        return recent_return(self.mind.returns, self.clock, self.source.mdp)

    def state(self) -> Any:
        self._get_ready(1)
        self.source.prepare(self.mind)
        return self.source.space.states[self.clock["state"]]

    def step(self, action: Any) -> Update:
        self.state()
        if action is not None:
            self.clock["pending"] = self._choice(self.clock["state"], action)
        return self._watched(lambda journal: self._go(int(self.clock["steps"]) + 1, UNLIMITED, journal))

    def advance(self, steps: int, episodes: int) -> None:
        """Go some way towards those totals, and return soon."""
        done, begun, journal = int(self.clock["steps"]), time.perf_counter(), None
        if self._recorded is not None:
            self._chunk = min(self._chunk, _MOST_JOURNALLED)
            journal = new_journal(len(self.source.space.actions), self._chunk)
        self._go(min(steps, done + self._chunk), episodes, journal)
        if self.clock["steps"] == done + self._chunk:
            haste = _SECONDS_BETWEEN_LOOKS / (time.perf_counter() - begun + 1e-9)
            self._chunk = min(int(self._chunk * min(max(haste, 0.25), 8)) or 1, self.source.longest_chunk)

    def replay(self, given: Any, final: Any, columns: Any) -> Iterator[None]:
        """Learn from a log, a stretch at each turn."""
        self.need_states("replay transitions")
        space = self._present_space()
        replay = Replay(steps := read_transitions(given, final, columns, space.costs), space, self.mind)
        check_followed(self.agent, self.mind, space, steps)
        journal = None if self._recorded is None else new_journal(len(space.actions), _MOST_JOURNALLED)
        stretch = max(_MOST_JOURNALLED // (1 + getattr(self.agent, "planning_steps", 0) // 100), 1)
        self._environment_astray = self.source.mdp is None
        while self.clock["steps"] < replay.end:
            self._go(min(replay.end, int(self.clock["steps"]) + stretch), UNLIMITED, journal, replay)
            yield

    def observe(self, transition: Transition, next_action: Any) -> Update:
        self.need_states("be shown a transition")
        row = checked_transition(1, transition)
        return self._watched(lambda journal: self._observe(row, next_action, journal))

    def _watched(self, step: Callable[[Journal], None]) -> Update:
        journal = new_journal(len(self.source.space.actions))
        step(journal)
        return self._update(journal)

    def _update(self, journal: Journal) -> Update:
        return read_journal(journal, self.mind, self.agent, self.source.space)

    def _go(self, steps: int, episodes: int, journal: Journal | None, replay: Replay | None = None) -> None:
        """Act or replay until those totals, or until a solve is due or no more checkpoints fit."""
        most = max(_MOST_COPIED // max(len(self.mind.store.weights), len(self.mind.visits)), 1)
        due, until = self._checkpoints.plan(min(steps, self._refit_due), most)
        (self._reserve if replay else self._get_ready)(until - int(self.clock["steps"]))
        copies, before = np.empty((len(due), len(self.mind.store.weights))), self._counts()
        try:
            reached = (replay or self.source).advance(self.mind, journal, np.array((*due, until)), episodes, copies)
        finally:  # an environment may raise at any step
            self._record(journal, *before)
        self._settle(due[:reached], copies[:reached])

    def _observe(self, row: Transition, next_action: Any, journal: Journal | None) -> None:
        space, mdp = self.source.space, self.source.mdp
        state, next_state = space.states.index(row.state), space.states.index(row.next_state)
        terminated = bool(row.terminated or (mdp is not None and mdp.terminal[next_state]))
        choice = self._choice(state, row.action)
        next_choice = NONE if next_action is None or terminated else self._choice(next_state, next_action)
        self._reserve(1)
        if self.clock["state"] != state:
            self._abandon()
        self.clock["state"], self.clock["pending"], self._environment_astray = state, choice, mdp is None
        (due, _), before = self._checkpoints.plan(int(self.clock["steps"]) + 1, 1), self._counts()
        outcome = (space.reported(float(row.reward)), next_state, terminated, bool(row.truncated), next_choice, False)
        bind(loop.observe, self.mind, journal, *outcome)(self.mind, journal, *outcome)
        self._record(journal, *before)
        self._settle(due, self.mind.store.weights[None])

    def _counts(self) -> tuple[int, int]:
        return int(self.clock["steps"]), int(self.clock["episodes"])

    def _record(self, journal: Journal | None, steps_before: int, episodes_before: int) -> None:
        if self._recorded is not None and journal is not None:
            self._recorded.append(recorded_rows(journal.step, self.mind, steps_before, episodes_before))

    def _settle(self, due: tuple[int, ...], copies: Floats) -> None:
        check_health(self.mind, self.agent, self.source, self._initial_size)
        self._checkpoints.score(due, copies)
        if self.clock["steps"] == self._refit_due:
            self._refit_due = self._next_refit()
            refit(self.mind)

    def _next_refit(self) -> int:
        return next_refit(self.agent, self.clock["steps"]) if isinstance(self.agent, ModelBased) else UNLIMITED

    def _choice(self, state: int, action: Any) -> int:
        layout, space = self.mind.layout, self.source.space
        if isinstance(layout, Masked):
            offered = layout.available[state, 1 : 1 + layout.available[state, 0]].tolist()
        else:
            offered = layout.actions[layout.first[state] : layout.first[state + 1]].tolist()
        position = space.actions.index(action)
        if position not in (space.tried[state] if isinstance(space, LogSpace) else offered):
            raise unavailable(self._present_space(), state, action)
        return int(offered.index(position))

    def _abandon(self) -> None:
        """End the episode where it stands."""
        if self.clock["episode_steps"]:
            bind(loop.abandon, self.mind)(self.mind)
        self.clock["state"] = self.clock["pending"] = NONE

    def _get_ready(self, steps: int) -> None:
        """An environment cannot be put where a replay or a saved run left off, so it begins a new episode."""
        self._reserve(steps)
        if self._environment_astray and self.source.acts:
            self._abandon()
            self._environment_astray = False

    def _reserve(self, steps: int) -> None:
        """Kernels cannot allocate, so make room beforehand for all that so many steps could bring."""
        states, outcomes, state_room = self.source.states_after(steps), 0, len(self.mind.state_visits)
        if isinstance(self.agent, DynaQ | ModelBased):
            outcomes = getattr(self.mind.rule, "counts", self.mind.rule).used[0] + self.source.new_outcomes(steps)
        if states > state_room or outcomes > self._outcome_room:
            known = memory(self.mind)
            self._rebuild(state_room if states <= state_room else 2 * states, max(2 * outcomes, self._outcome_room))
            self._fill(known)

    def _rebuild(self, states: int, outcomes: int) -> None:
        self.mind, self._outcome_room = new_mind(self.agent, self.source, self.seed, states, outcomes), outcomes

    def _fill(self, known: Mapping[str, NDArray[Any]]) -> None:
        for name, array in self._memory().items():
            if name in known:
                array[: len(known[name])] = known[name]

    def _memory(self) -> dict[str, NDArray[Any]]:
        return memory(self.mind) | memory(self.source.world, "world.")

    def restore(self, run: Run) -> None:
        self.source.adopt(run)
        check_problem(run, self.source)
        outcomes = next((array for name, array in run.memory.items() if name.endswith(".outcomes")), ())
        self._rebuild(max(len(run.memory.get("state_visits", ())), len(self.source.space.states)), len(outcomes))
        check_shapes(run.memory, self._memory())
        self._fill(run.memory)
        check_indices(self.mind)
        self._begin()
        self._checkpoints.restore(run.checkpoints, run.steps)
        self._initial_size = max(self._initial_size, self.clock["largest_error"])
        self._environment_astray = self.source.world is None

    def _present_space(self, offered: Indices | None = None) -> Space | MDP:
        """With the actions that each state of an environment was last seen to offer, or a copy of those."""
        space, layout = self.source.space, self.mind.layout
        if isinstance(space, Space) and isinstance(layout, Masked):
            return replace(space, offered=layout.available if offered is None else offered)
        return space

    def result(self) -> TableRun:
        arrays = {name: array.copy() for name, array in self._memory().items()}
        return TableRun(
            agent=self.agent,
            space=self._present_space(arrays.get("layout.available")),
            gamma=self.source.gamma,
            max_episode_steps=self.source.episode_limit,
            seed=self.seed,
            memory=arrays,
            checkpoints=self._checkpoints.rows,
            score_every=self.score_every,
            environment=self.source.description,
            simulator=self.source.simulator,
            own_code=self.agent.own_code,
            recorded=None if self._recorded is None else tuple(self._recorded),
        )
