"""A study's folder: each batch is stored as it arrives, under the fingerprint of its condition."""

import os
from collections import deque
from contextlib import suppress
from pathlib import Path

import numpy as np

from bellmark._jit.compile import library_digest
from bellmark._util.arrays import Floats, Indices
from bellmark.agents.base import Agent
from bellmark.errors import BellmarkError
from bellmark.planning.solve_certified import DEFAULT_TOL
from bellmark.storage.archives import Archive, read_archive, write_archive
from bellmark.storage.attempts import Attempts
from bellmark.studies.batches import FAILED, FINISHED, MISSING, SeedBatch, Task, failed_batch, run_batch
from bellmark.studies.fingerprints import fingerprint, versions
from bellmark.studies.plans import MEASURES, StudyPlan

VERSION = 2
_SEED, _BATCH, _SEED_FILE = "study seed", "study batch", "seed.npz"
_SOURCE_OF_VERSION_1 = "bcd5d873cb04a4abce3aaac81581089d0b9e1340f6be66d4d74fedfd1e2104d4"

Provenance = tuple[str, dict[str, str]]
"""The digest of Bellmark's source, and the versions of it and its libraries."""


def stored_rng(path: str | os.PathLike[str]) -> int | None:
    """The seed of the study that last used the folder, so that one that gave none still goes on."""
    with suppress(BellmarkError, KeyError, TypeError, ValueError):
        return int(read_archive(Path(path).expanduser() / _SEED_FILE, {_SEED: VERSION}).metadata["rng"])
    return None


def _stored_provenances(root: Path) -> list[Provenance]:
    with suppress(BellmarkError, KeyError, TypeError, ValueError):
        _, version, facts, _ = read_archive(root / _SEED_FILE, {_SEED: VERSION})
        if version == 1:
            return [(_SOURCE_OF_VERSION_1, versions() | {"bellmark": "0.1.0"})]
        return [(str(digest), dict(libraries)) for digest, libraries in facts["makers"]]
    return []


def _fingerprints(agent: Agent) -> list[str]:
    """The agent's own, and then the one that it had up to 0.2.0, which filled in the usual defaults at once."""
    usual = agent.suited_to(lambda: False)
    return list(dict.fromkeys(map(fingerprint, (agent, usual))))


class Folder:
    def __init__(self, path: str | os.PathLike[str], plan: StudyPlan) -> None:
        self._root, self._plan = Path(path).expanduser(), plan
        _make_folder(self._root)
        own = library_digest(), versions()
        provenances = [own, *(provenance for provenance in _stored_provenances(self._root) if provenance != own)]
        self._attempts, self._unwritten = Attempts("Part of the study's folder"), deque[tuple[Path, Archive]]()
        self._write(self._root / _SEED_FILE, Archive(_SEED, VERSION, {"rng": plan.rng, "makers": provenances}, {}))
        problems = {name: fingerprint(problem) for name, problem in plan.problems.items()}
        agents = {config.label: _fingerprints(config.agent) for config in plan.configs}
        contexts = [(*provenance, plan.steps, plan.score_every, plan.rng) for provenance in provenances]
        self._keys = [
            [fingerprint((shared, problems[name], agent)) for shared in contexts for agent in agents[config.label]]
            for name, config in plan.conditions
        ]
        """Per condition: where its runs are filed, and then where those of earlier versions are."""

    def fill(self, status: Indices, curves: Floats, greedy: Floats) -> None:
        """Enter what is stored. An earlier version's runs are taken over if one, run again, comes out alike."""
        for condition, (own, *earlier) in enumerate(self._keys):
            task = Task(condition, range(self._plan.seeds))
            for key in (own, *earlier):
                found = self._read(key, task)
                new = (found.status != FAILED) & (status[condition] == MISSING)
                if new.any() and (key == own or self._repeats(condition, found)):
                    status[condition, new], curves[condition, new] = found.status[new], found.curves[new]
                    greedy[condition, new] = found.greedy[new]
                    if key != own:
                        self.store(task, found._replace(status=np.where(new, found.status, FAILED)))

    def _repeats(self, condition: int, old: SeedBatch) -> bool:
        seed = int(old.status.argmin())
        again = run_batch(self._plan, Task(condition, range(seed, seed + 1)))
        # Returns show any step that differs. Exact scores are only as good as the solver's bound.
        margins = np.array([[0.0 if measure == "return" else 10 * DEFAULT_TOL] for measure in MEASURES])
        pairs = (again.curves[0], old.curves[seed], margins), (again.greedy[0], old.greedy[seed], 0.0)
        alike = all(np.allclose(new, kept, 1e-9, margin, equal_nan=True) for new, kept, margin in pairs)
        return bool(again.status[0] == old.status[seed] == FINISHED and alike)

    def _read(self, key: str, task: Task) -> SeedBatch:
        """A run that is missing, or in a file that is damaged or out of its place, is marked as failed."""
        found = failed_batch(self._plan, task, None)
        for path in (self._root / key).glob("*.npz"):
            with suppress(ValueError, KeyError, IndexError):
                _, version, facts, arrays = read_archive(path, {_BATCH: VERSION})
                seeds, wanted = arrays["seeds"], arrays["seeds"] < self._plan.seeds
                fits = arrays["curves"].shape == (len(seeds), *found.curves.shape[1:]) and (seeds >= 0).all()
                if facts["key"] == key and fits and (arrays["status"] < FAILED).all():
                    found.curves[seeds[wanted]] = arrays["curves"][wanted]
                    found.greedy[seeds[wanted]] = arrays["greedy"][wanted] if version > 1 else np.nan
                    found.status[seeds[wanted]] = arrays["status"][wanted]
        return found

    def store(self, task: Task, batch: SeedBatch) -> None:
        """Failed runs are left out, so that a rerun tries them again."""
        key, kept = self._keys[task.condition][0], batch.status != FAILED
        if kept.any():
            arrays = {"seeds": np.array(task.seeds)[kept], "status": batch.status[kept], "curves": batch.curves[kept]}
            arrays["greedy"] = batch.greedy[kept]
            path = self._root / key / f"{arrays['seeds'][0]}-{arrays['seeds'][-1]}.npz"
            self._write(path, Archive(_BATCH, VERSION, {"key": key}, arrays))

    def _write(self, path: Path, archive: Archive) -> None:
        """Earlier failures are tried again too, up to the first that still fails, lest a full disk slow the study."""
        self._unwritten.appendleft((path, archive))
        while self._unwritten and self._write_next():
            pass

    def close(self) -> None:
        """A last try for each file that is still unwritten."""
        for _ in range(len(self._unwritten)):
            self._write_next()

    def _write_next(self) -> bool:
        path, archive = self._unwritten.popleft()
        if not (written := self._attempts.succeeds(lambda: _write_file(path, archive))):
            self._unwritten.append((path, archive))
        return written


def _write_file(path: Path, archive: Archive) -> None:
    _make_folder(path.parent)
    write_archive(path, archive)


def _make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BellmarkError(f"Cannot make the folder {path}: {error.strerror}. Choose another.") from None
