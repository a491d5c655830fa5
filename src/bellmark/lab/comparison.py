"""One or two learners on the same problem, moved on together."""

import time
from collections.abc import Sequence
from typing import Any

from bellmark.agents.base import Agent
from bellmark.agents.registry import agent_class
from bellmark.errors import BellmarkError, suggestion
from bellmark.features.spec import TileCoding
from bellmark.lab.forms import LAB_AGENTS
from bellmark.lab.limits import BURST_SECONDS, MAX_COUNT, MAX_LEARNER_BYTES, MAX_OUTCOMES
from bellmark.lab.requests import AgentSetup
from bellmark.model.mdp import MDP
from bellmark.model.simulator import Simulator
from bellmark.planning.greedy import SMALL
from bellmark.runs.run import Run
from bellmark.runs.update import Update
from bellmark.training.learner import Learner

LONGEST_TRAIL = 200
_SECONDS_PER_COMMAND = 2.0


def make_agent(setup: AgentSetup, problem: MDP | Simulator) -> Agent:
    if setup.name not in LAB_AGENTS:
        raise BellmarkError(f"The lab has no agent {setup.name!r}. {suggestion(setup.name, LAB_AGENTS)}")
    kind = agent_class(setup.name)
    if unknown := sorted(setup.settings.keys() - kind.model_fields.keys()):
        raise BellmarkError(f"{setup.name} has no setting {unknown[0]!r}. {suggestion(unknown[0], kind.model_fields)}")
    agent = kind(**setup.settings)
    for name, value in agent:
        if isinstance(value, int) and abs(value) > MAX_COUNT:
            raise BellmarkError(f"{name} is too large. Give at most {MAX_COUNT:,}.")
    tilings = max((value.tilings for _, value in agent if isinstance(value, TileCoding)), default=1)
    if isinstance(problem, MDP) and tilings > (most := max(MAX_OUTCOMES // len(problem.dynamics.action), 1)):
        raise BellmarkError(f"{tilings} tilings are too many for the lab on a world of this size. Give at most {most}.")
    return agent


def _score_every(mdp: MDP) -> int:
    """Far more often than by default: here a smooth curve is worth more than the last factor of speed."""
    size = len(mdp.states)
    return max(size * size // 100, 2) if size <= SMALL else 50 * size


class LabLearner:
    def __init__(self, problem: MDP | Simulator, agent: Agent, seed: int) -> None:
        every = _score_every(problem) if isinstance(problem, MDP) else None
        self.learner = Learner(problem, agent, rng=seed, score_every=every)
        self.trail: list[Update] = []
        """The latest steps, as far back as they were watched and belong to one episode."""
        self.interim_gaps: dict[int, float] = {}
        """Gaps by step, as they were shown. They fill in the curve of a large model, whose checkpoints are few."""
        self.size = 0

    def result(self) -> Run:
        run = self.learner.result()
        self.size = run.nbytes
        early = run.steps < (run.score_every or 0) * 20 and run.mdp and len(run.mdp.states) > SMALL
        if early and run.gap is not None and run.steps >= 1.03 * max(self.interim_gaps, default=0):
            self.interim_gaps[run.steps] = run.gap
        return run

    def step(self, action: Any = None) -> None:
        update = self.learner.step(action)
        self.trail = [*(each for each in self.trail[-LONGEST_TRAIL:] if each.episode == update.episode), update]

    def run_fast(self, steps: int, episodes: int | None = None) -> None:
        if self.size > MAX_LEARNER_BYTES:
            most = MAX_LEARNER_BYTES // 10**6
            raise BellmarkError(f"This learner has outgrown the lab's {most} MB. Use features, or bellmark learn.")
        self.trail = []
        self.learner.run(steps, episodes=episodes)


class Comparison:
    """Every command returns soon, however slow an agent's steps are, and may then have done less than was asked."""

    def __init__(self, problem: MDP | Simulator, agents: Sequence[AgentSetup], seed: int) -> None:
        self.members = [LabLearner(problem, make_agent(agent, problem), seed) for agent in agents]
        self._stride = 1
        self.seconds_to_show = 0.0
        """What the last answer took. Scoring a large model would otherwise leave a burst no time to learn."""

    def steer(self, action: Any) -> None:
        """The first agent takes `action`, and a rival a step of its own."""
        for member in self.members:
            member.step(action if member is self.members[0] else None)

    def steps(self, count: int) -> None:
        """The last is watched."""
        self._run_fast(count - 1, _SECONDS_PER_COMMAND)
        self.steer(None)

    def burst(self) -> None:
        self._run_fast(2**62, min(max(self.seconds_to_show, BURST_SECONDS), _SECONDS_PER_COMMAND))

    def episode(self) -> None:
        for member in self.members:
            learner = member.learner
            begun, watched_until = learner.episodes, learner.steps + LONGEST_TRAIL
            member.step()
            end = time.monotonic() + _SECONDS_PER_COMMAND  # the first step may have compiled
            while learner.episodes == begun and time.monotonic() < end:
                if learner.steps < watched_until:
                    member.step()
                else:
                    member.run_fast(1000, episodes=1)

    def _run_fast(self, steps: int, seconds: float) -> None:
        """Equal steps for all, in strides that are sized to take a fraction of a burst."""
        spent = 0.0
        while steps > 0 and spent < seconds:
            begun, worked, stride = time.monotonic(), time.thread_time(), min(self._stride, steps)
            for member in self.members:
                member.run_fast(stride)
            took, worked = time.monotonic() - begun, time.thread_time() - worked
            # One slow stride is most likely compiling, and must not cut the command short.
            steps, spent = steps - stride, spent + (took if stride > 1 else min(took, seconds / 4))
            if worked > BURST_SECONDS:
                self._stride = max(self._stride // 2, 1)
            elif worked < BURST_SECONDS / 2 and stride == self._stride:
                self._stride *= 2
