"""What the library says can be printed on Windows, where a redirected stream is cp1252."""

import ast
from pathlib import Path

import pytest

import bellmark as bm

SOURCE = Path(bm.__file__).parent
# These draw, or write only to the command line's streams, which have stand-ins.
SHOWN_ELSEWHERE = ("lab/", "cli/", "views/figures/", "views/boards", "views/grids", "views/studies")
EXPLAINING = ("views/explanations", "views/terms")


def said(node):
    """The texts in it, but for docstrings, the labels of forms, and characters that are looked for."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and (len(node.value.split()) > 2):
        yield node
    if isinstance(node, ast.JoinedStr | ast.Raise):
        yield from (part for part in ast.walk(node) if isinstance(getattr(part, "value", None), str))
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if not (is_docstring or (isinstance(node, ast.keyword) and node.arg == "description")):
        for child in ast.iter_child_nodes(node):
            yield from said(child)


def test_no_message_has_a_symbol_that_cp1252_lacks():
    lacking = {
        f"{path.relative_to(SOURCE)}:{text.lineno}"
        for path in SOURCE.rglob("*.py")
        if not path.relative_to(SOURCE).as_posix().startswith(SHOWN_ELSEWHERE + EXPLAINING)
        for text in said(ast.parse(path.read_text("utf-8")))
        if text.value.encode("cp1252", "replace").decode("cp1252") != text.value
    }
    assert not lacking


@pytest.mark.parametrize("agent", ["q-learning", "linear-q"])
def test_explanations_and_reprs(agent):
    learner = bm.Learner(bm.world("cat-and-mouse" if agent == "linear-q" else "cliff"), agent, rng=0)
    updates = [learner.step() for _ in range(30)]
    texts = [bm.explain(update, format) for update in updates for format in ("text", "latex")]
    text = "\n".join([*texts, *map(repr, [updates, learner.result(), learner.policy, learner.agent])])
    assert " - " in text
    assert text.encode("cp1252").decode("cp1252") == text
