"""Whatever is sent to a lab of our own, or written in its link, ends in a result or in a refusal that has words.

BELLMARK_FUZZ=100 tries a hundred times as much, and with every agent.
"""

import json
import os

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bellmark.agents.registry import agent_class
from bellmark.lab.forms import LAB_AGENTS
from bellmark.lab.presets import PRESETS
from bellmark.lab.requests import WorldParams
from bellmark.worlds.registry import WORLDS

EFFORT = int(os.environ.get("BELLMARK_FUZZ", "1"))
AGENTS = LAB_AGENTS if EFFORT > 1 else ["q-learning", "sarsa", "td"]


def tries(count):
    checks = list(HealthCheck)
    return settings(max_examples=count * EFFORT, derandomize=True, deadline=None, suppress_health_check=checks)


def one_of(*choices):
    return st.sampled_from(choices)


numbers = one_of(0, 1, 2, -1, 0.5, 0.999999, 1e-320, 1e9, 1e100, -1e308, 2**63, 10**400, float("nan"), float("inf"))
words = one_of("", "self", "constructor", "__proto__", "toString", "given", "\ud800", "\0", "9" * 30, "nan", "1e999")
terms = one_of("random", "uniform", "north", "0,0", "A", "C", "bias", "named", "one-hot", "tiles", "accumulating")
keys = words | terms | one_of("epsilon", "temperature", "bonus", "function", "start", "end", "scale", "tilings")
calls = st.builds(
    lambda name, parts: f"{name}({', '.join(map(str, parts))})",
    one_of("linear", "harmonic", "exponential", "tiles"),
    st.lists(numbers | one_of("visit", "episode"), max_size=4),
)
anything = st.recursive(
    st.none() | st.booleans() | numbers | words | terms | calls,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=4,
)
signs = one_of(*"....XXSGH", "-5", "+1", "1e100", "-1e100", "1e-320", "nan", "?", *("MC*" if EFFORT > 1 else ""))
maps = st.integers(1, 4).flatmap(
    lambda width: st.lists(st.lists(signs, min_size=width, max_size=width).map(" ".join), max_size=3).map("\n".join)
)
chances = one_of(0, 0.2, 1 - 1e-15, 1, 5e-324)
dials = st.dictionaries(one_of("gamma", "slip"), chances) | st.fixed_dictionaries(
    {}, optional={"gamma": chances, "step_reward": numbers, "reward_on": one_of("entry")}
)
names = one_of(*(name for name in WORLDS if EFFORT > 1 or not name.startswith(("cat", "car"))))
worlds = st.one_of(
    st.fixed_dictionaries({"name": one_of("map", "map", "cliff", "windy"), "map": maps, "dials": dials}),
    st.fixed_dictionaries({"name": names}, optional={"dials": st.fixed_dictionaries({"gamma": chances})}),
    st.fixed_dictionaries(
        {"name": names, "dials": st.dictionaries(one_of(*WorldParams.model_fields), numbers, max_size=2)}
    ),
)
agents = one_of(*AGENTS).flatmap(
    lambda name: st.fixed_dictionaries(
        {
            "name": st.just(name),
            "settings": st.dictionaries(one_of(*agent_class(name).model_fields), anything, max_size=2),
        }
    )
)
positions = one_of(0, 1, 3, 200, 2**31)
common = {"tab": st.integers(0, 20).map("tab {:05}".format), "world": worlds}
race = {"agents": st.lists(agents, min_size=1, max_size=2), "seed": positions}
commands = {"command": one_of("look", "steps", "episode", "burst"), "steps": one_of(1, 2, 500)}
stages = {"method": one_of("value-iteration", "policy-iteration", "optimum"), "step": one_of(0, 1, 2, 10_000)}
views = {"focus": positions, "place": positions}
requests = st.one_of(
    st.tuples(st.just("plan"), st.fixed_dictionaries(common | stages, optional=views)),
    st.tuples(st.just("learn"), st.fixed_dictionaries(common | race | commands, optional={"action": positions})),
)


def check(send, path, body):
    status, text = send(f"/api/{path}", body)
    assert status in (200, 422)
    answer = json.loads(text)
    assert "charts" in answer if status == 200 else answer["error"]


@tries(150)
@given(request=requests)
def test_odd_worlds_and_agents_from_many_tabs_in_any_order(send, request):
    check(send, *request)


@tries(3)
@given(question=st.fixed_dictionaries(common | race))
def test_odd_comparisons(send, question):
    check(send, "bands", question)


@tries(100)
@given(request=requests, name=one_of(*common, *race, *commands, *stages, *views, "self"), value=anything)
def test_a_part_of_the_wrong_kind(send, request, name, value):
    check(send, request[0], request[1] | {name: value})


@tries(50)
@given(request=requests, at=st.integers(0, 200), junk=st.binary(max_size=4) | one_of(b"[" * 10**5, b"9" * 10**4))
def test_broken_json(send, request, at, junk):
    body = json.dumps(request[1]).encode()
    check(send, request[0], body[:at] + junk + body[at + 1 :])


link_parts = {
    "world": worlds | st.fixed_dictionaries({"name": words}, optional={"dials": anything, "map": anything}),
    "agents": st.lists(agents, max_size=3),
    "mode": one_of("draw", "learn"),
    "preset": one_of(*list(PRESETS)[:3]) | words,
}
odd_parts = st.dictionaries(
    words | one_of(*link_parts, *stages, *views, "show", "seed", "optimum"), anything, max_size=2
)


@tries(8)
@given(parts=st.fixed_dictionaries({}, optional=link_parts), odd=odd_parts)
def test_after_an_odd_link_the_page_still_works(visitor, parts, odd):
    visitor.open(**{ascii(name)[1:-1]: json.dumps(part) for name, part in (parts | odd).items()})
    assert visitor.page.locator(".board-card").count() or visitor.text("#error")
    assert visitor.choose("Presets", "side-by-side").fact("Value of the start") == 90
    assert visitor.faults == []
