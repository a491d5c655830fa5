"""The DQN loop: act, remember, and now and then learn, copy the target and evaluate."""

import math
import time
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bellmark.agents.dqn import DQN
from bellmark.agents.schedules import compiled_schedule
from bellmark.deep.actor import Actor
from bellmark.deep.deep_run import DeepRun
from bellmark.deep.dqn_source import DQNSource
from bellmark.deep.dqn_update import Trainer, batches_at_once
from bellmark.deep.evaluator import DISCOUNTED, GAP, RETURN, Evaluator
from bellmark.deep.memory_check import check_memory
from bellmark.deep.networks import flattened, in_batches, network_for, unflattened
from bellmark.deep.replay_buffer import NONE, BatchSampler, ReplayBuffer
from bellmark.deep.stepping import EnvTransition
from bellmark.deep.tensorboard import TensorBoardLog
from bellmark.errors import BellmarkError
from bellmark.kernels.loop import record_return
from bellmark.runs.run import Run, recent_return
from bellmark.runs.update import Update
from bellmark.training.divergence import divergence, largest_sound_error
from bellmark.training.engine import RunOptions
from bellmark.training.initialisation import RETURNS_KEPT, new_counters
from bellmark.training.validation import check_problem, check_shapes

_SECONDS_BETWEEN_LOOKS = 0.05
_STEPS_BETWEEN_LOGS = 1000
_STEPS_BETWEEN_CHECKS = 100  # by the step, so that whether a run diverges does not depend on the machine


class DQNEngine:
    """What `bm.Learner` drives for `bm.DQN`."""

    run_class: ClassVar[type[Run]] = DeepRun

    def __init__(self, problem: Any, given: DQN, options: RunOptions) -> None:
        seed, gamma, limit, score_every = options
        self.source, self.seed, self.score_every = DQNSource(problem, given.pixels, gamma, limit), seed, score_every
        self.lanes = lanes = self.source.lanes
        sight, actions, randomness = lanes.sight, len(lanes.actions), np.random.default_rng(seed)
        agent: Any = given.suited_to(self.source.kind)
        self.agent, self.network = agent, network_for(agent, sight, actions)
        # Each lane's present stack must outlive the frames that the other lanes add meanwhile.
        self._capacity = max(agent.buffer_size, 2 * lanes.count * sight.stack * (sight.stack + 1))
        check_memory(
            self.network, agent.batch_size, self._capacity, ReplayBuffer.slot_bytes(sight, actions, agent.prioritized)
        )

        self.counters, self.returns = new_counters(), np.zeros((RETURNS_KEPT, 2))
        self.trials = Evaluator(self.network, self.source, agent.eval_episodes, score_every)
        updates = agent.train_freq if agent.gradient_steps < 0 else agent.gradient_steps
        at_once = 1 if agent.prioritized else batches_at_once(self.network, agent.batch_size, updates)
        initial, shape = self.network.initial(randomness), (at_once, agent.batch_size)
        self.trainer = Trainer(self.network, initial, agent.double, agent.max_grad_norm, shape)
        self.actor = Actor(self.trainer, agent, self.counters, seed)
        self.replay = ReplayBuffer(sight, actions, self._capacity, agent.prioritized, randomness)
        self._sampler = BatchSampler(self.replay, *shape, agent.n_steps, self.source.gamma)
        self._draws = updates // at_once
        self._rate, self._correction = (
            compiled_schedule(agent.learning_rate),
            compiled_schedule(agent.priority_correction),
        )
        self._board = agent.tensorboard_log and TensorBoardLog(agent.tensorboard_log)
        self._errors: Any = np.zeros(0, np.float32)
        self._latest = [NONE] * lanes.count
        """Each lane's present observation, by its number in the replay."""
        self._trail: list[int] = []
        """On our own problems: the actions of the episode so far."""
        self._largest_reward = 0.0
        self._offered = np.ones((0 if self.source.mdp else len(sight.states), actions), np.bool_)
        """Where an environment's states are listed: the mask that each last had, for the run's policy to keep to."""
        self._new_episodes()

    def advance(self, steps: int, episodes: int) -> None:
        """Go some way towards those totals, and return soon."""
        deadline, counters, choose = time.perf_counter() + _SECONDS_BETWEEN_LOOKS, self.counters, self.actor.choose
        for _ in range(min(steps, self.trials.due()) - counters["steps"]):
            self._learn_from(move := self.lanes.step(choose))
            is_last = (move.terminated or move.truncated) and counters["episodes"] >= episodes
            if is_last or time.perf_counter() > deadline:
                break
        self._settle()

    def _learn_from(self, move: EnvTransition) -> None:
        agent, counters, (lane, before, action, reward, after, terminated, truncated) = self.agent, self.counters, move
        origin = self._latest[lane] if before.age else self.replay.add(before.seen, before.mask)
        self._latest[lane] = self.replay.add(after.seen, after.mask, origin, action, reward, terminated)
        if len(self._offered) and before.mask is not None:
            self._offered[before.seen] = before.mask
        counters["steps"] = steps = int(counters["steps"]) + 1
        if abs(reward) > self._largest_reward:
            self._largest_reward = counters["largest_reward"] = abs(reward)
        if self.source.is_ours:
            self._trail.append(action)
        if terminated or truncated:
            counters["episode_return"] = after.earned
            record_return(self.returns, counters)
            if self.source.is_ours:
                self._new_episodes()
        if steps > agent.learning_starts:
            if steps % agent.train_freq == 0:
                self._train(steps)
            if steps % _STEPS_BETWEEN_CHECKS == 0:
                self._check_health()
            if steps % agent.target_update_interval == 0:
                self.trainer.update_target()
        if self._board and steps % _STEPS_BETWEEN_LOGS == 0:
            self._log()

    def _train(self, steps: int) -> None:
        counters = self.counters
        rate, correction = (
            self._rate.at(steps, counters["episodes"], 0),
            self._correction.at(steps, counters["episodes"], 0),
        )
        # Values are means, but beyond its threshold a Huber loss seeks the median, which overlooks a rare large loss.
        threshold = max(self._largest_reward, 1.0)
        for _ in range(self._draws):
            self._errors = self.trainer.train(self._sampler.draw(correction, rate, threshold))
            if not counters["largest_error"]:  # the first of all, which tells the size of the initial values
                counters["largest_error"] = np.abs(np.atleast_2d(self._errors)[0]).max()
            if self.agent.prioritized:
                self._check_health()
                self._sampler.prioritise(np.asarray(self._errors), self.agent.priority_exponent)

    def _new_episodes(self) -> None:
        """On our own problems each episode has its seed, so that its actions are enough to go on from within it."""
        self.lanes.restart(self._derived_seed(0, self.counters["episodes" if self.source.is_ours else "steps"]))
        self._trail.clear()

    def _derived_seed(self, purpose: int, count: int) -> int:
        return int(np.random.SeedSequence([self.seed, purpose, count]).generate_state(1)[0] >> 1)

    def _settle(self) -> None:
        self._check_health()
        if (steps := int(self.counters["steps"])) >= self.trials.due():
            self.trials.hold(self.trainer.weights, steps, self._derived_seed(1, steps))
            if self.trials.lanes is self.lanes:
                self._new_episodes()
            if self._board:
                gap, mean = self.trials.rows[-1, [GAP, RETURN]]
                self._board.write(steps, {"eval/gap": gap, "eval/mean_reward": mean})

    def _log(self) -> None:
        steps, recent = int(self.counters["steps"]), self.recent_return()
        scalars = {
            "rollout/ep_rew_mean": math.nan if recent is None else recent,
            "rollout/exploration_rate": self.actor.level(),
            "train/td_error": np.abs(self._errors).mean() if self._errors.size else math.nan,
            "train/learning_rate": self._rate.at(steps, self.counters["episodes"], 0),
            "time/fps": self._board.speed(steps),
        }
        self._board.write(steps, scalars)

    def _check_health(self) -> None:
        counters, gamma, largest = self.counters, self.source.gamma, float(np.abs(self._errors).max(initial=0.0))
        reward = max(counters["largest_reward"], 1.0)
        if largest <= largest_sound_error(reward, gamma, counters["steps"], counters["largest_error"]) < math.inf:
            return
        if not np.isfinite(self._sampler.batches.observations).all():
            raise BellmarkError(
                f"By step {counters['steps']:,} the environment gave an observation that is not finite."
            )
        raise divergence("DQN", counters["steps"], largest, "a longer target_update_interval")

    def recent_return(self) -> float | None:
        return recent_return(self.returns, self.counters, self.source.mdp)

    def state(self) -> Any:
        return self._label(self.lanes.view().seen)

    def _label(self, seen: NDArray[Any]) -> Any:
        return self.source.space.states[int(seen[0])] if self.network.sight.states else seen[0]

    def step(self, action: Any) -> Update:
        space, episode = self.source.space, int(self.counters["episodes"]) + 1
        if action is not None:
            position, mask = space.actions.index(action), self.lanes.view().mask
            if mask is not None and not mask[position]:
                names = ", ".join(repr(space.actions[other]) for other in mask.nonzero()[0][:12].tolist())
                raise BellmarkError(f"The action {action!r} is not available here. Those that are: {names}.")
        move = self.lanes.step(self.actor.choose if action is None else lambda *_: position)
        self._learn_from(move)
        self._settle()
        return Update(
            agent=self.agent,
            number=int(self.counters["steps"]),
            episode=episode,
            state=self._label(move.before.seen),
            action=space.actions[move.action],
            reward=space.to_user_sign(move.reward),
            next_state=self._label(move.after.seen),
            terminated=move.terminated,
            truncated=move.truncated,
            changes=(),
            change_count=0,
            traced=0,
            visits=0,
            inputs=None,
            costs=space.costs,
        )

    def _state_dict(self) -> dict[str, NDArray[Any]]:
        """The parts whose shapes the settings fix."""
        place = np.array([self._capacity, self.actor.choices, self._latest[0]], np.int64)
        own = {"counters": self.counters.base, "returns": self.returns, "place": place, "offered": self._offered}
        return {name: array.copy() for name, array in own.items()} | self.trainer.state_dict()

    def result(self) -> DeepRun:
        run = self.snapshot()
        run.state_dict.update({f"replay.{name}": array for name, array in self.replay.state_dict().items()})
        return run

    def snapshot(self) -> DeepRun:
        self._check_health()
        trials, present = self.trials, flattened(self.trainer.weights)
        kept = trials.best if len(trials.rows) else present
        state_dict = self._state_dict()
        state_dict |= {"kept": kept, "trials": trials.rows, "trail": np.array(self._trail, np.int64)}
        state_dict["table"] = in_batches(self.network, unflattened(kept, self.network.shapes), trials.observations)
        state_dict["sight"] = np.frombuffer(self.network.sight.model_dump_json().encode(), np.uint8)
        return DeepRun(
            agent=self.agent,
            space=self.source.space,
            gamma=self.source.gamma,
            max_episode_steps=self.source.episode_limit,
            seed=self.seed,
            state_dict=state_dict,
            checkpoints=trials.rows[~np.isnan(trials.rows[:, GAP]), :DISCOUNTED],
            score_every=self.score_every,
            environment=self.source.description,
            simulator=self.source.simulator,
            own_code=self.agent.own_code,
        )

    def restore(self, run: Run) -> None:
        if not isinstance(run, DeepRun):
            raise BellmarkError(f"This run was learned by {run.agent.name}. Resume it with that agent, not dqn.")
        check_problem(run, self.source)
        state_dict, fresh = run.state_dict, self._state_dict()
        if run.sight != self.network.sight or (self.source.simulator and run.environment != self.source.description):
            raise BellmarkError("This run learned from other observations. Resume it on its own problem.")
        check_shapes({name: state_dict[name] for name in fresh if name in state_dict}, fresh)
        capacity, choices, latest = state_dict["place"].tolist()
        if capacity != self._capacity:
            raise BellmarkError(f"A resumed run keeps its buffer_size, {capacity:,}. Resume with that.")
        self.replay.restore({name[7:]: array for name, array in state_dict.items() if name.startswith("replay.")})
        self.trainer.restore(state_dict["learned"], state_dict["target"])
        self.counters.base[:], self.returns[:], self._offered[:] = (
            state_dict["counters"],
            state_dict["returns"],
            state_dict["offered"],
        )
        self.trials.rows, self.trials.best = state_dict["trials"], state_dict["kept"]
        self.actor.choices, self._latest[0] = abs(choices), latest
        self._largest_reward = float(self.counters["largest_reward"])
        self._new_episodes()
        for action in state_dict["trail"].tolist() if self.source.is_ours else ():
            self._trail.append(self.lanes.step(lambda *_: action).action)  # noqa: B023 - called at once
