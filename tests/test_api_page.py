"""docs/api.md against the code: no name, member or parameter is missing from it, and none is out of date."""

import inspect
import re
from collections import defaultdict
from pathlib import Path

import pytest

import bellmark as bm
from bellmark._util.settings import Settings
from bellmark.agents.registry import engine_class

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")

# Public for the other packages, but not for users.
INTERNAL = {
    "MDP": "action_sets at_start board by_action by_pair discount dynamics outcomes past_edge refuse_undeclared_edges "
    "simulator start_probabilities to_user_sign",
    "Simulator": "compiled_rules describer gymnasium_id recipe size_text validate_states won",
    "Policy": "get has_all_states items keys of_environment on_pairs probability support values",
    "Solution": "best_sets pair_regrets pair_values",
    "Evaluation": "evaluated optimum pair_values tol",
    "Sensitivity": "actions pairs ranges rivals states",
    "Run": "actor check checkpoints environment evaluations is_enumerated own_code policy_on preferences recorded "
    "best_sets compiled_actor is_of_log is_stochastic pair_values scores seed obs_spec simulator space "
    "unscored weight_array features nbytes networks_evaluated ran_compiled state_dict visited_states",
    "Update": "change_count costs inputs traced visits",
    "Step": "count index",
    "Study": "faults greedy measured near plan scores status",
    "Advice": "confidence margins ranking runners_up stakes tries tries_of unknown",
}


def read_page():
    """What the first cells of the tables name, with the second cell: at the top level, and under each class."""
    top, members, owners, header = {}, defaultdict(dict), [], ""
    for line in PAGE.splitlines():
        if line.startswith("#"):
            owners = re.findall(r"`(\w+)`", line)
        elif line.startswith("| `") and header != "Parameter":
            first, second = line.split("|")[1:3]
            for name, call in re.findall(r"`(\w+)(\([^`]*\))?`", first):
                for entries in [members[owner] for owner in owners] or [top]:
                    entries[name] = call, second
        elif re.match(r"\| \w", line):
            header = line.split()[1]
    return top, members


TOP, MEMBERS = read_page()


def written(function):
    """A signature without its annotations, its self or its slash."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters])).replace(" /,", "")


def test_the_page_has_every_name_and_no_other():
    assert TOP.keys() | MEMBERS.keys() == set(bm.__all__)


@pytest.mark.parametrize("name", bm.__all__)
def test_a_name_has_its_parameters_and_a_docstring_of_its_own(name):
    thing, (call, described) = getattr(bm, name), TOP.get(name, ("", ""))
    assert thing.__doc__
    assert not thing.__doc__.startswith(f"{name}(")  # what a dataclass makes up
    if inspect.isfunction(thing) or call:
        assert call == written(thing)
    elif issubclass(thing, Settings):
        assert re.findall(r"`(\w+)`", described) == list(thing.model_fields)


@pytest.mark.parametrize("name", list(MEMBERS))
def test_a_class_has_its_members(name):
    kinds = [getattr(bm, name)]
    if name == "Run":
        kinds = [engine_class(agent).run_class for agent in (bm.QLearning(), bm.LinearQ(), bm.DQN())]
    members = {}
    for kind in kinds:
        source = "".join(inspect.getsource(each) for each in kind.__mro__ if each.__module__.startswith("bellmark."))
        assigned = re.findall(r"^    (\w+): ", source, re.MULTILINE)
        for targets in re.findall(r"^ +(self\.\w+(?:, self\.\w+)*) = ", source, re.MULTILINE):
            assigned += re.findall(r"self\.(\w+)", targets)
        members |= dict.fromkeys(assigned) | {member: getattr(kind, member) for member in dir(kind)}
    public = {member for member in members if not member.startswith("_")} - set(INTERNAL.get(name, "").split())
    assert MEMBERS[name].keys() == public
    for member, (call, _) in MEMBERS[name].items():
        is_method = inspect.isfunction(members[member]) or inspect.ismethod(members[member])
        assert call == (written(members[member]) if is_method else "")
