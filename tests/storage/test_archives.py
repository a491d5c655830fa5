import json
import os
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bellmark import BellmarkError
from bellmark.labels import Cells, Labels
from bellmark.storage import archives
from bellmark.storage.archives import Archive, read_archive, write_archive
from bellmark.storage.atomic import atomic_file
from bellmark.storage.label_codec import decode_labels, encode_labels


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "run.npz"
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match="allow_pickle"):
        write_archive(path, Archive("run", 1, {}, {"q": np.array([{}])}))
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("run.npz", b"old")]


@pytest.mark.skipif(os.name != "posix", reason="needs modes and links")
def test_permissions_are_the_usual_ones_and_links_are_followed(tmp_path):
    (tmp_path / "usual").touch()
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    for name in "new", "link":
        with atomic_file(tmp_path / name) as stream:
            stream.write(b"new")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode
    assert ((tmp_path / "private").read_bytes(), (tmp_path / "private").stat().st_mode & 0o777) == (b"new", 0o600)


@pytest.mark.parametrize("name", ["missing/file", "."])
def test_an_unwritable_path_is_refused(tmp_path, name):
    with pytest.raises(BellmarkError, match="Cannot write"), atomic_file(tmp_path / name):
        pass


def test_kind_and_version_are_checked(tmp_path):
    path = tmp_path / "run.npz"
    write_archive(path, Archive("run", 2, {"steps": 5}, {"q": np.eye(2)}))
    archive = read_archive(path, {"run": 3, "model": 1})
    assert archive[:3] == ("run", 2, {"steps": 5})
    assert archive.arrays["q"].tolist() == np.load(path)["q"].tolist() == [[1, 0], [0, 1]]
    with pytest.raises(BellmarkError, match="Upgrade"):
        read_archive(path, {"run": 1})
    with pytest.raises(BellmarkError, match="holds a run"):
        read_archive(path, {"model": 1})


def test_foreign_damaged_and_swollen_files_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "run.npz"

    def refused(message):
        with pytest.raises(BellmarkError, match=message):
            read_archive(path, {"run": 1})

    refused("No such file")
    np.savez(path, P=np.eye(2))
    refused("not saved by Bellmark")
    write_archive(path, Archive("run", 1, {}, {"q": np.ones(100)}))
    whole, header = path.read_bytes(), np.load(path)["bellmark"]
    for damage in whole[:-30], whole.replace(b"\xf0\x3f", b"\xf1\x3f", 1), b"":
        path.write_bytes(damage)
        refused("damaged")
    np.savez(path, bellmark=header, q=np.array([{}]))
    refused("damaged")
    monkeypatch.setattr(archives, "MAX_GROWTH", 1000)
    np.savez_compressed(path, bellmark=header, q=np.zeros(1000))
    assert zipfile.is_zipfile(path)
    refused("would unpack to")


def through_json(labels):
    return decode_labels("state", json.loads(json.dumps(encode_labels(Labels("state", labels)))))


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=4)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.recursive(SCALARS, lambda parts: st.lists(parts, max_size=3).map(tuple), max_leaves=5), unique=True))
def test_labels_keep_their_type(labels):
    assert repr(list(through_json(labels))) == repr(labels)


def test_ranges_and_cells_stay_compact():
    assert through_json(range(10**9))[:] == range(10**9)
    assert list(through_json(Cells(np.array([0, 2, 5]), (2, 3)))) == [(0, 0), (0, 2), (1, 2)]
    assert len(json.dumps(encode_labels(Labels("state", Cells(np.arange(10_000), (100, 100)))))) < 2000


def test_other_labels_are_refused():
    with pytest.raises(BellmarkError, match="frozenset, which cannot be saved"):
        through_json([(1, frozenset())])
