"""Runs in .npz archives, each with its model if it has one."""

from typing import Any

import numpy as np

from bellmark.agents.registry import agent_class, engine_class
from bellmark.files import archived_models
from bellmark.labels import Labels
from bellmark.model.action_sets import ActionSets
from bellmark.model.mdp import MDP
from bellmark.model.spaces import LogSpace, Space
from bellmark.runs.run import Run
from bellmark.runs.stored_keys import from_stored, to_stored
from bellmark.storage.archives import Archive, decoding
from bellmark.storage.label_codec import MAX_UNUSED, decode_labels, encode_labels

KIND, VERSION = "run", 3
_PLAIN = ("gamma", "max_episode_steps", "seed", "score_every", "environment", "own_code", "interrupted")


def to_archive(run: Run) -> Archive:
    known = agent_class(run.agent.name).model_fields
    metadata = {name: getattr(run, name) for name in _PLAIN}
    metadata["agent"] = {"name": run.agent.name, "settings": run.agent.model_dump(mode="json", include=set(known))}
    arrays = {"checkpoints": run.checkpoints}
    arrays |= {f"memory.{name}": array for name, array in to_stored(run.state_dict).items()}
    if run.mdp is None:
        metadata |= {"states": encode_labels(run.states), "actions": encode_labels(run.actions)}
        metadata |= {"costs": run.space.costs, "notes": run.space.notes}
        if isinstance(run.space, LogSpace):
            arrays |= {"tried": np.column_stack([run.space.tried.state, run.space.tried.action]).astype(np.uint32)}
    else:
        model = archived_models.to_archive(run.mdp)
        metadata["model"] = {"version": model.version, "metadata": model.metadata}
        arrays |= {f"model.{name}": array for name, array in model.arrays.items()}
    return Archive(KIND, VERSION, metadata, arrays)


@decoding()
def from_archive(archive: Archive) -> Run:
    metadata, state_dict = archive.metadata, from_stored(_section(archive, "memory."))
    if archive.version == 1:  # it also held a table that is made from the model
        state_dict.pop("world.sampler.cells", None)
    if not all(array.ndim for array in state_dict.values()):
        raise ValueError("one of its arrays is a single number")
    agent = agent_class(metadata["agent"]["name"])(**metadata["agent"]["settings"])
    space, plain = _space(archive, state_dict), {name: metadata[name] for name in _PLAIN}
    checkpoints = archive.arrays["checkpoints"].astype(np.float64, casting="safe").reshape(-1, 3)
    run = engine_class(agent).run_class(
        agent=agent, space=space, state_dict=state_dict, checkpoints=checkpoints, **plain
    )
    run.check()
    if not (run.steps >= 0 and run.max_episode_steps < 2**63):
        raise ValueError("its steps or its episode limit are wrong")
    return run


def _space(archive: Archive, state_dict: dict[str, Any]) -> Space | MDP:
    metadata, tried = archive.metadata, archive.arrays.get("tried")
    if model := metadata.get("model"):
        return archived_models.from_archive(Archive(archived_models.KIND, **model, arrays=_section(archive, "model.")))
    states, actions = decode_labels("state", metadata["states"]), decode_labels("action", metadata["actions"])
    if max(len(states), len(actions)) > MAX_UNUSED + sum(array.size for array in state_dict.values()):
        raise ValueError("it has more states or actions than values")
    notes = tuple(map(str, metadata.get("notes", ())))
    fields = states, actions, state_dict.get("indexing.available"), metadata["costs"] is True, notes
    return Space(*fields) if tried is None else LogSpace(*fields, tried=_tried(tried, states, actions))


def _tried(pairs: Any, states: Labels, actions: Labels) -> ActionSets:
    shape = len(states), len(actions)
    if pairs.dtype != np.uint32 or pairs.shape[1:] != (2,) or (pairs >= shape).any():
        raise ValueError("its log's actions do not fit its states")
    return ActionSets.of_pairs(pairs[:, 0], pairs[:, 1], shape)[0]


def _section(archive: Archive, prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): array for name, array in archive.arrays.items() if name.startswith(prefix)}
