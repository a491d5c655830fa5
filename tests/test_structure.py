"""What keeps the source easy to find one's way in, and what keeps saved work apart from its names."""

import ast
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import jedi
import numpy as np
import pytest

import bellmark as bm
from bellmark.agents.registry import AGENTS, agent_class, engine_class
from bellmark.studies.fingerprints import fingerprint
from bellmark.training.engine import Engine

SOURCE = Path(bm.__file__).parent
TREES = {path: ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py")}
ARCHITECTURE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text("utf-8")
ALGORITHMS = re.findall(r"^\|[^|]+\| `([\w/]+\.py)` \| `([\w.]+)` \|", ARCHITECTURE, re.MULTILINE)


def definition(file, dotted):
    node = TREES[SOURCE / file]
    for name in dotted.split("."):
        (node,) = (member for member in node.body if getattr(member, "name", None) == name)
    return node


def test_the_table_of_algorithms_is_true():
    assert len(ALGORITHMS) > 20
    assert all(definition(*row) for row in ALGORITHMS)


@pytest.mark.parametrize(
    "name",
    ["q_learning_target", "sarsa_target", "value_iteration", "policy_iteration", "backward_induction", "dqn_loss"],
)
def test_a_textbook_method_is_short_and_names_its_source(name):
    (function,) = (definition(*row) for row in ALGORITHMS if row[1] == name)
    assert function.end_lineno - function.body[0].end_lineno < 20
    assert re.search(r"Sutton|Puterman|Mnih", ast.get_docstring(function))


def test_no_two_classes_share_a_name():
    names = Counter(node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert not [name for name, count in names.items() if count > 1]


def test_no_behaviour_depends_on_the_type_or_name_of_an_agent():
    kinds = {
        base.__name__ for name in AGENTS for base in agent_class(name).__mro__ if issubclass(base, bm.DQN.__base__)
    }
    kinds -= {"Agent"}
    check = rf"(isinstance|issubclass)\(.*\b({'|'.join(kinds)})\b|agent\.name (==|in) ?[\"'(]"
    assert not [path.name for path in TREES if re.search(check, path.read_text("utf-8"))]


@pytest.mark.parametrize("name", AGENTS)
def test_every_agent_names_an_engine_with_the_whole_interface(name):
    engine = engine_class(agent_class(name)())
    assert issubclass(engine.run_class, bm.Run)
    learner = bm.Learner(bm.world("lecture"), name, rng=0)
    assert all(hasattr(learner._engine, member) for member in vars(Engine) if not member.startswith("_"))


def test_explain_shows_no_working_that_a_new_rule_did_not_follow():
    update = bm.Learner(bm.world("cliff"), bm.QLearning(0.5), rng=0).step("north")
    assert "(-1 + 1 × 0 - 0)" in bm.explain(update)
    other = replace(update, changes=(update.changes[0]._replace(target=8.0, new=4.0),))
    assert "0 + 0.5 × (8 - 0) = 4" in bm.explain(other)


def test_an_editor_completes_the_settings():
    names = {each.name for each in jedi.Script("import bellmark as bm\nbm.QLearning(").complete()}
    assert {"epsilon=", "learning_rate=", "trace_decay="} <= names


def test_fingerprints_are_those_of_0_2_0():
    assert fingerprint(bm.TD()) == "6602b605c92a74c8b45c0faa7f824dd6"
    assert fingerprint(bm.LinearQ(features="tiles(4,4)")) == "8f08ac312b315b0a207fb43b0baeaf1d"
    assert fingerprint(bm.DQN()) == "3cc0689ea7b65dd683ce84882d8a1252"


SAVED_BY_ALL = "clock policy random.state returns state_visits store.weights visits"
TRACES = "rule.traces.eligibility rule.traces.live rule.traces.place rule.traces.rate rule.traces.weight"
SIMULATED = "layout.available world.random.state world.state"


@pytest.mark.parametrize(
    ("agent", "listed", "keys"),
    [
        ("sarsa-lambda", True, f"{TRACES} world.random.state"),
        ("double-q-learning", True, "rule.first.weights rule.second.weights rule.updates world.random.state"),
        ("monte-carlo", True, "rule.entries rule.length rule.rewards rule.seen rule.updates world.random.state"),
        ("model-based", True, "rule.head rule.outcomes rule.tried rule.used world.random.state"),
        (bm.TD(batch_size=2), True, "rule.counts rule.length rule.sums rule.updates rule.waiting world.random.state"),
        (
            "dyna-q",
            False,
            "rule.counts.head rule.counts.outcomes rule.counts.tried rule.counts.used rule.updates "
            f"world.eyes.census.states world.eyes.census.used {SIMULATED}",
        ),
        (
            "linear-q",
            False,
            f"features.names features.rank store.features store.indices world.eyes.seen world.eyes.slot {SIMULATED}",
        ),
    ],
)
def test_a_run_is_saved_under_the_keys_of_0_2_0(agent, listed, keys, tmp_path):
    problem = bm.world("lecture") if listed else bm.world("cat-and-mouse", listed=False)
    bm.save(bm.learn(problem, agent, steps=5, rng=0), tmp_path / "run.npz")
    with np.load(tmp_path / "run.npz") as saved:
        found = {key.removeprefix("memory."): saved[key] for key in saved if key.startswith("memory.")}
    assert found.keys() == {*SAVED_BY_ALL.split(), *keys.split()}
    assert "pending" in found["clock"].dtype.names
    assert all("key" in array.dtype.names for key, array in found.items() if key.endswith("outcomes"))
