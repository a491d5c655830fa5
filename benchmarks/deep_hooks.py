"""What each private hook of JAX earns: the processor time of a DQN update with that hook alone switched off."""

import time
from unittest.mock import patch

import numpy as np
from gymnasium.spaces import Box

from bellmark.deep import cpu_tuning, dqn_update
from bellmark.deep.networks import Network
from bellmark.deep.observations import observation_spec
from bellmark.deep.replay_buffer import NEXT_MASK, PackedBatches
from benchmarks.timing import duration, header, row, target

# The observations, the hidden layers, the batch size and the updates in a round.
NETWORKS = {
    "64 × 64": (Box(-1, 1, (4,)), (64, 64), 64, 300),
    "256 × 256": (Box(-1, 1, (8,)), (256, 256), 64, 30),
    "Board images": (Box(0, 255, (10, 10, 3), np.uint8), (128,), 32, 40),
    "Screens": (Box(0, 255, (84, 84, 4), np.uint8), (512,), 32, 2),
}
OPTIONS = ("xla_cpu_scheduler_type", "xla_cpu_experimental_ynn_fusion_type")
ACTIONS, ROUNDS, LEAST_GAIN = 4, 15, 1.05


def trainer_without(hook, network, batch_size):
    devices = {"make_cpu_client": lambda *_: None, "PJRT_NPROC": lambda *_: cpu_tuning._cpu("4")}

    def options(*given):
        return {name: value for name, value in cpu_tuning.compiler_options(*given).items() if name != hook}

    dqn_update._compiled.cache_clear()
    with patch.multiple(dqn_update, device_for=devices.get(hook, cpu_tuning.device_for), compiler_options=options):
        return dqn_update.Trainer(network, network.initial(np.random.default_rng(0)), True, 10.0, (1, batch_size))


def least_times(hooks, space, hidden, batch_size, updates):
    network = Network(observation_spec(space), ACTIONS, hidden)
    observations = np.random.default_rng(0).uniform(space.low, space.high, (1, 2, batch_size, *space.shape))
    columns = np.ones((1, batch_size, NEXT_MASK + ACTIONS), np.float32)
    columns[..., 2], columns[..., 4] = 0.9, 1e-4  # the discount and the learning rate
    batches = PackedBatches(observations.astype(space.dtype), columns)
    trainers, times = {hook: trainer_without(hook, network, batch_size) for hook in hooks}, dict.fromkeys(hooks, np.inf)
    for _ in range(ROUNDS):
        for hook, trainer in trainers.items():
            begun = time.process_time()
            for _ in range(updates):
                trainer.train(batches)
            times[hook] = min(times[hook], (time.process_time() - begun) / updates)
    return times


def each_switched_off():
    hooks = ("make_cpu_client", "PJRT_NPROC", *OPTIONS)
    columns = [least_times(("none", *hooks), *network) for network in NETWORKS.values()]
    header("Processor time of an update with one hook switched off, against all on", "Switched off", *NETWORKS)
    row("none", *(duration(times["none"]) for times in columns))
    gains = {hook: [times[hook] / times["none"] for times in columns] for hook in hooks}
    for hook in hooks:
        row(hook, *(f"{gain:.2f}×" for gain in gains[hook]))
    idle = [hook for hook in hooks if max(gains[hook]) < LEAST_GAIN]
    return target(f"every hook earns 5% somewhere (those that do not: {', '.join(idle) or 'none'})", not idle)
