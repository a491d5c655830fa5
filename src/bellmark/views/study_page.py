"""A study as one HTML page that needs nothing else: no script, and its figures inside."""

import io
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from bellmark.errors import BellmarkError
from bellmark.files.byte_input import FilePath, as_path
from bellmark.storage.atomic import atomic_file
from bellmark.studies.fingerprints import fingerprint
from bellmark.studies.study import Study
from bellmark.views.figures.compared import study_panels
from bellmark.views.figures.plotting import draw
from bellmark.views.formats import printable
from bellmark.views.runs import settings_line
from bellmark.views.studies import problem_line, problem_notes, ranking_tables, size_line, study_notes

_MOST_OPEN_ROWS = 8
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1b1f24; background: #fff; max-width: 78rem; margin: 2rem auto;
  padding: 0 1.2rem; overflow-wrap: break-word }
h1 { margin-bottom: 0 } h2 { margin: 2.2rem 0 0; border-bottom: 1px solid #ccd } h3 { margin: 0; font-size: 1.05rem }
p { margin: .4rem 0 } .note, summary { color: #525a64 } summary { cursor: pointer }
.warning { border-left: 4px solid #D55E00; background: #fdf3ec; padding: .3rem .8rem; margin: 0 }
.cards { display: flex; flex-wrap: wrap; gap: 1.4rem 2.4rem; margin: 1.4rem 0; align-items: start }
.cards section { flex: 1 1 auto; min-width: min(34rem, 100%); overflow-x: auto } img { width: min(36rem, 100%) }
table { border-collapse: collapse; margin: .4rem 0 1rem; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .2rem 1rem .2rem 0; border-bottom: 1px solid #e4e6ea }
.cards table { width: 100% } .cards td:nth-child(n+3) { white-space: nowrap }
.cards :is(td, th):nth-child(3) { text-align: right }
pre { background: #f4f5f7; padding: .8rem; white-space: pre-wrap }
"""
_MEANINGS = {
    "gap": "The gap is what a run's greedy policy loses against the optimum, computed exactly.",
    "greedy_return": "The final greedy policy's return is a sample, of up to a twentieth of each run's steps.",
}
_METHOD = (
    "Intervals and bands are 95% intervals of the mean over the seeds: Student's, widened for skew and for a rare "
    "score that the seeds may have missed. Two agents are tied unless a permutation test of their differences seed by "
    "seed tells them apart, with the 5% level shared among all pairs. So agents whose intervals overlap may be apart."
)


def report(study: Study, path: FilePath, source: str | None = None) -> None:
    """Write a study as one HTML page, with its figures, its rankings and how to reproduce it.

    Parameters
    ----------
    study
        What `compare` returns.
    path
        The file to write. Its name must end in .html.
    source
        The command, file or code that made the study, to be shown in the page.

    Examples
    --------
    >>> study = bm.compare("lecture", "sarsa", steps=500, seeds=3, rng=0)
    >>> bm.report(study, "study.html")
    """
    if not isinstance(study, Study):
        raise BellmarkError(f"A {type(study).__name__} has no report. Give what bm.compare returns.")
    if as_path(path).suffix.lower() != ".html":
        raise BellmarkError(f"Cannot save a report as {path}. End the name in .html.")
    with atomic_file(as_path(path)) as stream:
        stream.writelines(f"{piece}\n".encode() for piece in _page(study, source))


def _page(study: Study, source: str | None) -> Iterator[str]:
    yield '<!doctype html><html lang="en"><meta charset="utf-8">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield f'<link rel="icon" href="data:,">{_tag("title", study.title)}<style>{_STYLE}</style>'
    yield _tag("h1", study.title) + _tag("p", size_line(study), "note")
    yield from (_tag("p", note, "warning") for note in study_notes(study))
    for name, problem in study.plan.problems.items():
        yield _tag("h2", name) + _tag("p", problem_line(problem), "note")
        yield f'<div class="cards">{"".join(_figures(study, name))}</div><div class="cards">'
        for title, verdict, columns, rows in ranking_tables(study, name):
            yield f"<section>{_tag('h3', title)}{_tag('p', verdict)}{_long_table(columns, rows)}</section>"
        yield "</div>"
        yield from (_tag("p", note, "note") for note in problem_notes(study, name))
    meanings = (text for metric, text in _MEANINGS.items() if metric in study.metrics)
    yield _tag("h2", "How to read this") + _tag("p", " ".join([*meanings, _METHOD]))
    yield from _recipe(study, source)
    yield "</html>"


def _figures(study: Study, problem: str) -> Iterator[str]:
    for kind, panel in (study_panels(study, problem) if study.metrics else {}).items():
        draw([panel]).savefig(stream := io.BytesIO(), format="svg", metadata={"Date": None})
        described = escape(printable(f"{kind} on {problem}"))
        yield f'<img alt="{described}" src="data:image/svg+xml;base64,{b64encode(stream.getvalue()).decode()}">'


def _recipe(study: Study, source: str | None) -> Iterator[str]:
    plan = study.plan
    yield _tag("h2", "How to reproduce it")
    if source:
        yield "<pre>{}</pre>".format("\n".join(escape(printable(text)) for text in source.splitlines()))
    seeds = f"{plan.seeds:,}: the runs have the seeds {plan.first_seed} to {plan.first_seed + plan.seeds - 1}"
    facts = {"steps": f"{plan.steps:,}", "seed (rng)": plan.rng, "seeds": seeds, "points": plan.points}
    if "gap" in study.metrics:
        facts["near"] = "5% of the optimal value" if study.near is None else study.near
    facts["versions"] = ", ".join(f"{name} {version}" for name, version in study.versions.items())
    yield _table(("study", ""), facts.items())
    problems = [(name, problem_line(it), fingerprint(it)[:12]) for name, it in plan.problems.items()]
    yield _long_table(("problem", "terms", "fingerprint"), problems)
    agents = [(config.label, config.agent.name, settings_line(config.agent, "=")) for config in plan.configs]
    yield _long_table(("agent", "kind", "settings"), agents)


def _long_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    rest = rows[_MOST_OPEN_ROWS:]
    more = f"<details><summary>{len(rest):,} more</summary>{_table(columns, rest)}</details>" if rest else ""
    return _table(columns, rows[:_MOST_OPEN_ROWS]) + more


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [[_tag("th", column) for column in columns], *([_tag("td", cell) for cell in row] for row in rows)]
    return "<table>{}</table>".format("".join(f"<tr>{''.join(cells)}</tr>" for cells in lines))


def _tag(name: str, text: object, kind: str = "") -> str:
    attribute = f' class="{kind}"' * bool(kind)
    return f"<{name}{attribute}>{escape(printable(str(text)))}</{name}>"
