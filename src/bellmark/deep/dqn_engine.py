"""The DQN loop: act, store the transition, and now and then train, update the target network and evaluate."""

import math
import time
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bellmark.agents.dqn import DQN
from bellmark.agents.schedules import compiled_schedule
from bellmark.deep.deep_run import DeepRun
from bellmark.deep.dqn_behaviour import DQNBehaviour
from bellmark.deep.dqn_source import DQNSource
from bellmark.deep.dqn_update import Trainer, batches_at_once
from bellmark.deep.evaluator import DISCOUNTED, GAP, RETURN, Evaluator
from bellmark.deep.memory_check import check_memory
from bellmark.deep.networks import flattened, in_batches, network_for, unflattened
from bellmark.deep.replay_buffer import BatchSampler, ReplayBuffer
from bellmark.deep.stepping import EnvTransition
from bellmark.deep.tensorboard import TensorBoardLog
from bellmark.errors import BellmarkError
from bellmark.kernels.loop import record_return
from bellmark.kernels.state import NONE
from bellmark.runs.run import Run, recent_return
from bellmark.runs.update import Update
from bellmark.training.divergence import divergence, largest_sound_error
from bellmark.training.engine import RunOptions
from bellmark.training.initialisation import RETURNS_KEPT, new_counters
from bellmark.training.validation import check_problem, check_shapes

_SECONDS_PER_ADVANCE = 0.05
_STEPS_BETWEEN_LOGS = 1000
_STEPS_BETWEEN_CHECKS = 100  # by the step, so that whether a run diverges does not depend on the machine


class DQNEngine:
    """What `bm.Learner` drives for `bm.DQN`."""

    run_class: ClassVar[type[Run]] = DeepRun

    def __init__(self, problem: Any, given: DQN, options: RunOptions) -> None:
        seed, gamma, limit, score_every = options
        self.source, self.seed, self.score_every = DQNSource(problem, given.pixels, gamma, limit), seed, score_every
        self.stepper = stepper = self.source.stepper
        obs_spec, actions, rng = stepper.obs_spec, len(stepper.actions), np.random.default_rng(seed)
        agent: Any = given.for_observations(self.source.kind)
        self.agent, self.network = agent, network_for(agent, obs_spec, actions)
        # Each sub-environment's present stack must outlive the frames that the others add meanwhile.
        self._capacity = max(agent.buffer_size, 2 * stepper.num_envs * obs_spec.stack * (obs_spec.stack + 1))
        slot_bytes = ReplayBuffer.slot_bytes(obs_spec, actions, agent.prioritized)
        check_memory(self.network, agent.batch_size, self._capacity, slot_bytes)

        self.counters, self.returns = new_counters(), np.zeros((RETURNS_KEPT, 2))
        self.evaluator = Evaluator(self.network, self.source, agent.eval_episodes, score_every)
        updates = agent.train_freq if agent.gradient_steps < 0 else agent.gradient_steps
        at_once = 1 if agent.prioritized else batches_at_once(self.network, agent.batch_size, updates)
        initial, shape = self.network.initial(rng), (at_once, agent.batch_size)
        self.trainer = Trainer(self.network, initial, agent.double, agent.max_grad_norm, shape)
        self.behaviour = DQNBehaviour(self.trainer, agent, self.counters, seed)
        self.replay = ReplayBuffer(obs_spec, actions, self._capacity, agent.prioritized, rng)
        self._sampler = BatchSampler(self.replay, *shape, agent.n_steps, self.source.gamma)
        self._draws = updates // at_once
        self._learning_rate = compiled_schedule(agent.learning_rate)
        self._correction = compiled_schedule(agent.priority_correction)
        self._tensorboard = agent.tensorboard_log and TensorBoardLog(agent.tensorboard_log)
        self._td_errors: Any = np.zeros(0, np.float32)
        self._latest = [NONE] * stepper.num_envs
        """Each sub-environment's present observation, by its number in the replay."""
        self._episode_actions: list[int] = []
        """On a model or a simulator: the actions of the episode so far."""
        self._largest_reward = 0.0
        self._action_masks = np.ones((0 if self.source.mdp else len(obs_spec.states), actions), np.bool_)
        """Where an environment's states are listed: the mask that each last had, for the run's policy to keep to."""
        self._new_episodes()

    def advance(self, steps: int, episodes: int) -> None:
        """Go some way towards those totals, and return soon."""
        deadline, counters = time.perf_counter() + _SECONDS_PER_ADVANCE, self.counters
        select_action = self.behaviour.select_action
        for _ in range(min(steps, self.evaluator.due()) - counters["steps"]):
            self._observe(transition := self.stepper.step(select_action))
            is_last = (transition.terminated or transition.truncated) and counters["episodes"] >= episodes
            if is_last or time.perf_counter() > deadline:
                break
        self._check_and_evaluate()

    def _observe(self, transition: EnvTransition) -> None:
        agent, counters = self.agent, self.counters
        env_index, before, action, reward, after, terminated, truncated = transition
        origin = self._latest[env_index] if before.elapsed_steps else self.replay.add(before.obs, before.mask)
        self._latest[env_index] = self.replay.add(after.obs, after.mask, origin, action, reward, terminated)
        if len(self._action_masks) and before.mask is not None:
            self._action_masks[before.obs] = before.mask
        counters["steps"] = steps = int(counters["steps"]) + 1
        if abs(reward) > self._largest_reward:
            self._largest_reward = counters["largest_reward"] = abs(reward)
        if self.source.is_builtin:
            self._episode_actions.append(action)
        if terminated or truncated:
            counters["episode_return"] = after.episode_return
            record_return(self.returns, counters)
            if self.source.is_builtin:
                self._new_episodes()
        if steps > agent.learning_starts:
            if steps % agent.train_freq == 0:
                self._train(steps)
            if steps % _STEPS_BETWEEN_CHECKS == 0:
                self._check_divergence()
            if steps % agent.target_update_interval == 0:
                self.trainer.update_target()
        if self._tensorboard and steps % _STEPS_BETWEEN_LOGS == 0:
            self._log()

    def _train(self, steps: int) -> None:
        counters = self.counters
        learning_rate = self._learning_rate.at(steps, counters["episodes"], 0)
        correction = self._correction.at(steps, counters["episodes"], 0)
        # Values are means, but beyond its threshold a Huber loss seeks the median, which overlooks a rare large loss.
        huber_threshold = max(self._largest_reward, 1.0)
        for _ in range(self._draws):
            self._td_errors = self.trainer.train(self._sampler.draw(correction, learning_rate, huber_threshold))
            if not counters["largest_error"]:  # the first of all, which tells the size of the initial values
                counters["largest_error"] = np.abs(np.atleast_2d(self._td_errors)[0]).max()
            if self.agent.prioritized:
                self._check_divergence()
                self._sampler.prioritise(np.asarray(self._td_errors), self.agent.priority_exponent)

    def _new_episodes(self) -> None:
        """An episode of a model or a simulator has its own seed, so that its actions are enough to resume it."""
        count = self.counters["episodes" if self.source.is_builtin else "steps"]
        self.stepper.restart(self._derived_seed(0, count))
        self._episode_actions.clear()

    def _derived_seed(self, purpose: int, count: int) -> int:
        return int(np.random.SeedSequence([self.seed, purpose, count]).generate_state(1)[0] >> 1)

    def _check_and_evaluate(self) -> None:
        self._check_divergence()
        if (steps := int(self.counters["steps"])) >= self.evaluator.due():
            self.evaluator.run(self.trainer.weights, steps, self._derived_seed(1, steps))
            if self.evaluator.stepper is self.stepper:
                self._new_episodes()
            if self._tensorboard:
                gap, mean = self.evaluator.rows[-1, [GAP, RETURN]]
                self._tensorboard.write(steps, {"eval/gap": gap, "eval/mean_reward": mean})

    def _log(self) -> None:
        steps, recent = int(self.counters["steps"]), self.recent_return()
        scalars = {
            "rollout/ep_rew_mean": math.nan if recent is None else recent,
            "rollout/exploration_rate": self.behaviour.exploration_rate(steps),
            "train/td_error": np.abs(self._td_errors).mean() if self._td_errors.size else math.nan,
            "train/learning_rate": self._learning_rate.at(steps, self.counters["episodes"], 0),
            "time/fps": self._tensorboard.speed(steps),
        }
        self._tensorboard.write(steps, scalars)

    def _check_divergence(self) -> None:
        counters, largest = self.counters, float(np.abs(self._td_errors).max(initial=0.0))
        reward, gamma, steps = max(counters["largest_reward"], 1.0), self.source.gamma, counters["steps"]
        if largest <= largest_sound_error(reward, gamma, steps, counters["largest_error"]) < math.inf:
            return
        if not np.isfinite(self._sampler.batches.observations).all():
            raise BellmarkError(f"By step {steps:,} the environment gave an observation that is not finite.")
        raise divergence("DQN", steps, largest, "a longer target_update_interval")

    def recent_return(self) -> float | None:
        return recent_return(self.returns, self.counters, self.source.mdp)

    def state(self) -> Any:
        return self._label(self.stepper.current().obs)

    def _label(self, obs: NDArray[Any]) -> Any:
        return self.source.space.states[int(obs[0])] if self.network.obs_spec.states else obs[0]

    def step(self, action: Any) -> Update:
        space, episode = self.source.space, int(self.counters["episodes"]) + 1
        if action is not None:
            position, mask = space.actions.index(action), self.stepper.current().mask
            if mask is not None and not mask[position]:
                names = ", ".join(repr(space.actions[other]) for other in mask.nonzero()[0][:12].tolist())
                raise BellmarkError(f"The action {action!r} is not available here. Those that are: {names}.")
        transition = self.stepper.step(self.behaviour.select_action if action is None else lambda *_: position)
        self._observe(transition)
        self._check_and_evaluate()
        return Update(
            agent=self.agent,
            number=int(self.counters["steps"]),
            episode=episode,
            state=self._label(transition.before.obs),
            action=space.actions[transition.action],
            reward=space.to_user_sign(transition.reward),
            next_state=self._label(transition.after.obs),
            terminated=transition.terminated,
            truncated=transition.truncated,
            changes=(),
            change_count=0,
            traced=0,
            visits=0,
            inputs=None,
            costs=space.costs,
        )

    def _state_dict(self) -> dict[str, NDArray[Any]]:
        """The parts whose shapes the settings fix."""
        positions = np.array([self._capacity, self.behaviour.selections, self._latest[0]], np.int64)
        own = {"counters": self.counters.base, "returns": self.returns, "positions": positions}
        own["action_masks"] = self._action_masks
        return {name: array.copy() for name, array in own.items()} | self.trainer.state_dict()

    def result(self) -> DeepRun:
        run = self.snapshot()
        run.state_dict.update({f"replay.{name}": array for name, array in self.replay.state_dict().items()})
        return run

    def snapshot(self) -> DeepRun:
        self._check_divergence()
        evaluator, network = self.evaluator, self.network
        best = evaluator.best if len(evaluator.rows) else flattened(self.trainer.weights)
        state_dict = self._state_dict()
        state_dict |= {"best_weights": best, "evaluations": evaluator.rows}
        state_dict["episode_actions"] = np.array(self._episode_actions, np.int64)
        state_dict["table"] = in_batches(network, unflattened(best, network.shapes), evaluator.observations)
        state_dict["observation_spec"] = np.frombuffer(network.obs_spec.model_dump_json().encode(), np.uint8)
        return DeepRun(
            agent=self.agent,
            space=self.source.space,
            gamma=self.source.gamma,
            max_episode_steps=self.source.episode_limit,
            seed=self.seed,
            state_dict=state_dict,
            checkpoints=evaluator.rows[~np.isnan(evaluator.rows[:, GAP]), :DISCOUNTED],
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
        other_simulator = self.source.simulator and run.environment != self.source.description
        if run.obs_spec != self.network.obs_spec or other_simulator:
            raise BellmarkError("This run learned from other observations. Resume it on its own problem.")
        check_shapes({name: state_dict[name] for name in fresh if name in state_dict}, fresh)
        capacity, selections, latest = state_dict["positions"].tolist()
        if capacity != self._capacity:
            raise BellmarkError(f"A resumed run keeps its buffer_size, {capacity:,}. Resume with that.")
        self.replay.restore({name[7:]: array for name, array in state_dict.items() if name.startswith("replay.")})
        self.trainer.restore(state_dict["train_state"], state_dict["target"])
        self.counters.base[:], self.returns[:] = state_dict["counters"], state_dict["returns"]
        self._action_masks[:] = state_dict["action_masks"]
        self.evaluator.rows, self.evaluator.best = state_dict["evaluations"], state_dict["best_weights"]
        self.behaviour.selections, self._latest[0] = abs(selections), latest
        self._largest_reward = float(self.counters["largest_reward"])
        self._new_episodes()
        for action in state_dict["episode_actions"].tolist() if self.source.is_builtin else ():
            self.stepper.step(lambda *_: action)  # noqa: B023 - called at once
            self._episode_actions.append(action)
