"""Our problems as Gymnasium environments. Importing this registers each world: `maze` as "bellmark/Maze-v0"."""

import gymnasium

from bellmark.worlds.registry import WORLDS

for _name in WORLDS:
    gymnasium.register(
        f"bellmark/{_name.title().replace('-', '')}-v0",
        "bellmark.envs.adapters:world_environment",
        max_episode_steps=10_000 if _name == "maze" else 1000,
        kwargs={"world": _name},
    )
