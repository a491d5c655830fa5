"""`python -m benchmarks [NAME…]` runs every benchmark whose name contains one of the words, or all of them."""

import sys
from importlib import import_module

BENCHMARKS = [
    "solving.standard",
    "solving.shuffled",
    "solving.others",
    "solving.tuned_protocols",
    "solving.held_out_protocols",
    "solving.methods",
    "solving.lakes",
    "learning.one_step_rules",
    "learning.python_environments",
    "learning.every_agent",
    "learning.traces",
    "learning.defaults",
    "defaults.tuned",
    "defaults.held_out",
    "hooks.each_switched_off",
    "deep_hooks.each_switched_off",
    "studies.against_jax",
    "studies.curves",
    "studies.on_dask",
    "studies.dask_tasks",
    "interfaces.large_map",
    "interfaces.commands",
    "growth.every_feature",
    "features.samples",
    "features.transfer",
    "features.mountain_car",
    "features.cart_pole",
    "features.acrobot",
    "features.speed",
    "deep_speed.steps_a_second",
    "deep_speed.time_to_solve",
    "deep_scores.classic_control",
    "deep_scores.cat_and_mouse",
    "deep_scores.breakout",
    "estimating.coverage",
    "estimating.poor_behaviour",
    "estimating.speed",
    "replaying.from_a_log",
    "replaying.sampling",
    "lab.latency",
    "lab.opening",
    "lab.views",
    "fuzzing.readers",
]


def run(name):
    module, function = name.split(".")
    return getattr(import_module(f"benchmarks.{module}"), function)()


if __name__ == "__main__":
    chosen = [name for name in BENCHMARKS if any(word in name for word in sys.argv[1:] or [""])]
    missed = [name for name in chosen if not run(name)]
    sys.exit(f"\nTargets missed in: {', '.join(missed)}" if missed else 0)
