"""What help() shows of each public name."""

import doctest
import inspect
import pydoc
import re
from typing import Any

import numpy as np
import pytest

import bellmark as bm
from bellmark.agents.registry import AGENTS, agent_class

PUBLIC = [getattr(bm, name) for name in bm.__all__]
FUNCTIONS = [thing for thing in PUBLIC if inspect.isfunction(thing)]
FUNCTIONS += [getattr(bm.MDP, name) for name in dir(bm.MDP) if name.startswith("from_")]
AGENT_CLASSES = list(map(agent_class, AGENTS))
CLASSES = list(dict.fromkeys([*filter(inspect.isclass, PUBLIC), *AGENT_CLASSES]))


def name_of(thing):
    return thing.__qualname__


def section(thing, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+\n|\Z)", inspect.getdoc(thing), re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


def described(text):
    """The names that stand above an indented description."""
    return {name for line in re.findall(r"^(\S.*)\n +\S", text, re.MULTILINE) for name in re.findall(r"\w+", line)}


@pytest.mark.parametrize("thing", FUNCTIONS + CLASSES, ids=name_of)
def test_the_examples_run(thing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(thing.__doc__, {"bm": bm, "np": np}, name_of(thing), None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(examples)
    assert attempted
    assert not failed


@pytest.mark.parametrize("function", FUNCTIONS, ids=name_of)
def test_a_function_describes_what_it_takes_and_returns(function):
    signature = inspect.signature(function)
    assert set(signature.parameters) <= described(section(function, "Parameters"))
    assert signature.return_annotation not in (Any, "Any")
    assert section(function, "Returns") or signature.return_annotation in (None, "None")


@pytest.mark.parametrize("kind", [kind for kind in CLASSES if not issubclass(kind, Exception)], ids=name_of)
def test_a_class_describes_its_parameters_or_attributes(kind):
    if parameters := described(section(kind, "Parameters")):
        assert set(inspect.signature(kind).parameters) <= parameters
    else:
        assert described(section(kind, "Attributes"))


@pytest.mark.parametrize("agent", AGENT_CLASSES, ids=name_of)
def test_the_help_of_an_agent_is_short_and_has_every_setting_and_a_reference(agent):
    assert set(inspect.signature(agent).parameters) == described(section(agent, "Parameters"))
    assert re.search(r"\b(19|20)\d\d\b", section(agent, "References"))
    assert pydoc.render_doc(agent).count("\n") < 100
