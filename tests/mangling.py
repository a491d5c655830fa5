"""Sound files of every kind that we read, ways to spoil them, and all that a user would then do with one.

Besides flipping bytes, which a checksum soon stops, each kind is spoilt inside a well-formed container.
"""

import bz2
import gzip
import io
import json
import lzma
import re
import shutil
import zipfile
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import xlsxwriter
from pyarrow import parquet

import bellmark as bm

FIXTURES = Path(__file__).parent / "fixtures"
TABLES = {
    "model": "state,action,next_state,probability,cost,terminated\na,go,a,0.5,1,no\na,go,b,0.5,2,no\nb,go,a,1,3,yes\n",
    "policy": "state,action,probability\nnoisy,run,0.5\nnoisy,service,0.5\nsmooth,run,1\nshaking,run,1\n"
    "seized,rebuild,1\n",
    "log": "date,episode,state,action,reward,done\n2024-01-01,1,a,x,1,0\n2024-01-02,1,b,y,2,1\n2024-01-03,2,a,y,0,0\n"
    "2024-01-04,2,a,x,1,0\n2024-01-05,2,b,y,5,1\n",
}
MAPS = (
    "A room\n. . # +10\n. # . -1,5\nS . . G\n",
    "SFFF\nFHFH\nHFFG\n",
    "M.*\n.#.\n..C\n",
    "type octile\nheight 2\nwidth 3\nmap\n..@\nT..\n",
)
WORDS = (
    *" \n\r\t\0\"',;|#=-.%([{\ufeff\u2028٣²½é𝒳01SMC*ab",
    *("", "-1", "1/0", "0/0", "1e999", "1e-320", "1e100", "nan", "inf", "1,234", "1.234", "$-", "(5%)", "1e9999%"),
    *("9" * 30, "9" * 5000, "1 " * 3000, "x" * 200_000, "state", "reward", "Total", "true", "(end)", "(unknown)"),
    *("A1", "XFD1048576", "A1:XFD1048576", "999999999", "2024-13-45", "9999-12-31"),
)
VALUES = (
    *(None, True, 0, 1, -1, 2, 0.5, 10**6, 2**31, 2**63, 10**30, 10**400, 1e308, float("nan"), float("inf")),
    *(
        "",
        "a",
        "\ud800",
        "cliff",
        "dqn",
        "td",
        "tiles",
        "linear-q",
        "AAAA",
        [],
        [[]],
        [0],
        [1, 1],
        ["a"],
        [0, 10**12, 1],
    ),
    *({}, {"a": 1}, {"range": [0, 10**10, 1]}, {"range": [0, 0, 1]}, {"list": [{}]}, {"list": []}),
)
TOML_VALUES = (
    *(
        "0",
        "-1",
        "1.5",
        "nan",
        "inf",
        "true",
        '""',
        '"a"',
        '"a\\u0000.csv"',
        "1979-05-27",
        "[]",
        "[[]]",
        "[1]",
        '["a"]',
    ),
    *("{}", "{a = 1}", "[{a = 1}]", "9" * 19, "9" * 400, "9" * 5000, '"study.toml"', '"."', '"~nobody-at-all/a.csv"'),
    *('"maze"', '"td"', '"linear-q"', "[" * 600 + "]" * 600),
)
TOML_KEYS = (
    "gamma",
    "start",
    "size",
    "slip",
    "grid",
    "grid.epsilon",
    "problem",
    "agent",
    "policy",
    "initial_q",
    "near",
)
TOML_KEYS += ("title", "max_episode_steps", "self", "path", "features", "exploration", "learning_rate", "layout")
PACKERS = (gzip.compress, bz2.compress, lzma.compress, partial(pa.compress, codec="zstd", asbytes=True))


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return data.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


def spoilt_bytes(data, random):
    data = bytearray(data)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(data) + 1)
        length = random.choice((1, 1, 1, 4, 4, len(data)))
        data[at : at + length] = random.choice((b"\xff\xff\xff\x7f", b"\0\0\0\0", random.randbytes(4)))[:length]
    return bytes(data)


def spoilt_text(text, random, pieces=r"(\W)"):
    parts = re.split(pieces, text)
    for _ in range(random.randint(1, 3)):
        at, word = random.randrange(len(parts)), random.choice(WORDS)
        parts[at] = random.choice((word, word, parts[at] + word, random.choice(parts), parts[at] * 50))
    return "".join(parts)


def workbook(rows):
    with xlsxwriter.Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, [float(cell) if re.fullmatch(r"\d\.?\d?", cell) else cell for cell in row])
        sheet.merge_range("H1:H3", "Notes")
    return data.getvalue()


def open_document(rows):
    kinds = 'table:number-columns-repeated="1" office:value-type="string"'
    cell = f"<table:table-cell {kinds}><text:p>{{}}</text:p></table:table-cell>"
    row = '<table:table-row table:number-rows-repeated="1">{}</table:table-row>'
    body = "".join(row.format("".join(map(cell.format, cells))) for cells in rows)
    content = f'<office:document-content><table:table table:name="a">{body}</table:table></office:document-content>'
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest:manifest/>", "content.xml": content})


def _text_table(text, random):
    data = spoilt_text(text.replace(",", random.choice(",,;\t| ")), random)
    data = data.encode(random.choice(("utf-8", "utf-8", "utf-8", "utf-16", "cp1252")), "replace")
    return spoilt_bytes(data, random) if random.random() < 0.2 else data


def _compressed_table(text, random):
    return spoilt_bytes(random.choice((*PACKERS, lambda data: zipped({"a.csv": data})))(text.encode()), random)


def _book(text, random):
    members = unzipped(random.choice((workbook, open_document))([line.split(",") for line in text.splitlines()]))
    name = random.choice([name for name in members if re.search("sheet1|Strings|content|workbook.xml$", name)])
    members[name] = spoilt_text(members[name].decode(), random, r'((?<==")[^"]*|(?<=>)[^<]+)')
    return zipped(members)


def _old_book(_, random):
    return spoilt_bytes((FIXTURES / "machine.xls").read_bytes(), random)


def _parquet_table(text, random):
    table = pa.Table.from_pandas(pd.read_csv(io.StringIO(text)))
    odd = (
        None,
        1.5,
        -1,
        2**62,
        True,
        b"\xff",
        "",
        [1],
        [[1]],
        {"a": 1},
        pd.Timestamp(0),
        pd.Timedelta(1),
        float("nan"),
    )
    if (way := random.randrange(3)) == 0:
        at, cell = random.randrange(table.num_columns), random.choice(odd)
        cells = [random.choice((cell, cell, cell, None)) for _ in range(len(table))]
        table = table.set_column(at, random.choice((table.column_names[at],) * 5 + ("state",)), pa.array(cells))
    elif way == 1:
        key = random.choice(("states", "actions", "start", "max_episode_steps", "notes", "separator"))
        attrs = random.choice(({key: random.choice(VALUES), "rows": len(table)},) * 5 + (random.choice(VALUES),))
        table = table.replace_schema_metadata({"PANDAS_ATTRS": json.dumps(attrs)})
    parquet.write_table(table, data := io.BytesIO())
    return spoilt_bytes(data.getvalue(), random) if way == 2 else data.getvalue()


def _spoilt_json(value, random):
    if not (isinstance(value, dict | list) and value) or random.random() < 0.1:
        return spoilt_text(value, random) if isinstance(value, str) and random.random() < 0.4 else random.choice(VALUES)
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if random.random() < 0.1:
        del value[key]
    else:
        value[key] = _spoilt_json(value[key], random)
    return value


def _spoilt_array(array, random):
    if random.random() < 0.3 or not array.size:
        kind = random.choice((np.int8, np.uint64, np.float32, np.bool_, np.complex64, "U1", ">f8"))
        plain = np.zeros(array.shape) if array.dtype.kind in "UV" else array
        flat = array.ravel()
        shapes = (
            flat[:0],
            flat[1:],
            np.tile(flat, 2),
            array[None],
            array.T,
            np.zeros((), array.dtype),
            np.ones(3, array.dtype),
        )
        with np.errstate(all="ignore"):
            return random.choice((*shapes, plain.astype(kind)))
    part = array[random.choice(array.dtype.names)] if array.dtype.names else array
    with np.errstate(all="ignore"):
        number = np.array(random.choice((0, 1, 2, 5, -1, -2, 1000, 2**31 - 1, 2**62, 1e300, np.nan, np.inf)))
        at = random.choice((0, random.randrange(min(part.size, 30)), random.randrange(part.size), slice(None)))
        part.flat[at] = number.astype(part.dtype)
    return array


@cache
def _saved(name):
    return (FIXTURES / "version-1" / name).read_bytes()


def _archive(names, random):
    data = _saved(random.choice(names))
    if random.random() < 0.05:
        return spoilt_bytes(data, random)
    arrays = dict(np.load(io.BytesIO(data)))
    if random.random() < 0.35:
        header = json.loads(arrays["bellmark"].tobytes())
        header["metadata"] = _spoilt_json(header["metadata"], random)
        arrays["bellmark"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    else:
        name = random.choice([name for name in arrays if not name.startswith("model.")])
        arrays[name] = _spoilt_array(arrays[name], random)
        if random.random() < 0.05:
            del arrays[name]
    np.savez(spoilt := io.BytesIO(), **arrays)
    return spoilt.getvalue()


def _study(random):
    lines = _saved("study.toml").decode().splitlines()
    at, value = random.randrange(len(lines)), random.choice(TOML_VALUES)
    key = lines[at].partition("=")[0] if "=" in lines[at] else random.choice(TOML_KEYS)
    lines[at] = f"{lines[at] * lines[at].startswith('[')}\n{key} = {value}"
    return (spoilt_text("\n".join(lines), random) if random.random() < 0.1 else "\n".join(lines)).encode()


def _solve(mdp, path):
    if isinstance(mdp, bm.MDP):
        repr(mdp)
        bm.save(mdp, path.with_name("again.npz"))
        bm.save(bm.solve(mdp), path.with_name("policy.csv"))


def _use_model(path):
    _solve(bm.read_model(path, gamma=0.9), path)


def _use_map(path):
    _solve(bm.read_model(path, goal="1,2" if b"octile" in path.read_bytes() else None), path)


def _use_policy(path):
    bm.evaluate(bm.load(FIXTURES / "version-1" / "model-text-costs.npz"), bm.read_policy(path))


def _use_log(path):
    bm.estimate(bm.read_log(path), gamma=0.9).to_frame()


def _use_archive(path):
    if isinstance(thing := bm.load(path), bm.MDP):
        _solve(thing, path)
        bm.learn(thing, bm.LinearQ() if thing.simulator else bm.QLearning(), steps=100, rng=0)
        return
    with suppress(bm.BellmarkError):
        repr(thing), thing.returns, thing.to_frame(), thing.curve()
    repr(bm.resume(thing, steps=100))


def _use_study(path):
    shutil.copy(FIXTURES / "version-1" / "model-text-costs.npz", path.parent)
    study = bm.read_study(path)
    if not (isinstance(study.get("steps"), int) and study["steps"] > 1000):  # which is no fault, but takes long
        bm.compare(**study, workers=1).to_frame()


def _named(pattern):
    return sorted(path.name for path in (FIXTURES / "version-1").glob(pattern) if "dqn" not in path.name)


USES = {"model": _use_model, "policy": _use_policy, "log": _use_log}
FORMS = {"text": _text_table, "compressed": _compressed_table, "workbook": _book, "Parquet": _parquet_table}
KINDS = {
    f"{table} ({form})": ("table.csv", partial(spoil, TABLES[table]), use)
    for table, use in USES.items()
    for form, spoil in FORMS.items()
} | {
    "model (.xls)": ("table.xls", partial(_old_book, None), _use_model),
    "map": ("map.txt", lambda random: spoilt_text(random.choice(MAPS), random, "(.)").encode(), _use_map),
    "saved model": ("model.npz", partial(_archive, _named("model-*.npz")), _use_archive),
    "saved run": ("run.npz", partial(_archive, _named("run-*.npz")), _use_archive),
    "saved network": ("run.npz", partial(_archive, ["run-dqn.npz"]), _use_archive),
    "study": ("study.toml", _study, _use_study),
}
"""For each kind of file: its name, how to make a spoilt one, and how to use it."""


def is_accepted(kind, random, folder):
    """Whether one spoilt file gives a result, or else a short refusal. Anything else is raised."""
    name, spoil, use = KINDS[kind]
    (path := Path(folder, name)).write_bytes(spoil(random))
    try:
        use(path)
    except bm.BellmarkError as refusal:
        if len(str(refusal)) > 2000:
            raise AssertionError(f"a refusal of {len(str(refusal))} characters: {refusal!s:.150}") from refusal
        return False
    return True
