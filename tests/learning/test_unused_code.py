"""What a user writes into a subclass or into a simulator's rules is used, or refused."""

from functools import cached_property
from typing import ClassVar, NamedTuple

import pytest
from pydantic import field_validator, model_validator

import bellmark as bm
from bellmark.agents.registry import AGENTS, agent_class, as_agent

WORLD = bm.world("lecture")


def subclass(base, **members):
    return type("Mine", (base,), members | {"__module__": __name__})


def method(self, step):
    return 0.0


@pytest.mark.parametrize("name", ["td_target", "update", "_update", "act", "targett", "Target", "__call__"])
@pytest.mark.parametrize("agent", AGENTS)
def test_a_method_that_nothing_calls(agent, name):
    with pytest.raises(bm.BellmarkError, match=f"Mine.{name} would never run"):
        as_agent(subclass(agent_class(agent), **{name: method}))


@pytest.mark.parametrize("agent", AGENTS)
def test_a_target_is_taken_just_where_the_rule_has_one(agent):
    kind = subclass(agent_class(agent), target=method)
    if agent in ("dqn", "monte-carlo", "monte-carlo-prediction", "model-based"):
        with pytest.raises(bm.BellmarkError, match=f"{agent} has no use for a target"):
            as_agent(kind)
    else:
        assert type(as_agent(kind)) is kind


def test_every_route_refuses():
    agent, run = subclass(bm.QLearning, targett=method)(), bm.learn(WORLD, steps=1)
    for route in (bm.learn, bm.Learner, bm.compare, lambda _, agent: bm.resume(run, agent=agent)):
        with pytest.raises(bm.BellmarkError, match="Did you mean 'target'"):
            route(WORLD, agent)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (
            {"alpha": 0.5, "__annotations__": {"alpha": float}},
            "alpha would never be read. Did you mean 'learning_rate'",
        ),
        ({"epsilon": 0.5, "__annotations__": {"epsilon": float}}, "epsilon would never be read"),
        ({"gamma": 0.5, "__annotations__": {"gamma": ClassVar[float]}}, "gamma would never be read"),
        ({"learning_rate": 0.5}, "learning_rate needs a type"),
        ({"alpha": 0.5}, "alpha needs a type"),
        ({"learning_rate": method}, "learning_rate would never run"),
        ({"targett": property(lambda self: 1)}, "targett would never run"),
        ({"helper": method, "update": lambda self: self.helper(1)}, "update would never run"),
        ({"target": method, "td_target": staticmethod(method)}, "td_target would never run"),
    ],
)
def test_other_members_that_would_be_ignored(members, message):
    with pytest.raises(bm.BellmarkError, match=message):
        as_agent(subclass(bm.QLearning, **members))


def test_a_mixins_method_counts():
    class Updating:
        def update(self):
            pass

    class Mine(Updating, bm.Sarsa):
        pass

    with pytest.raises(bm.BellmarkError, match="update would never run"):
        as_agent(Mine)


def scaled(agent, amount):
    return agent.scale * amount


def test_what_the_users_code_leads_to_is_allowed():
    class Parent(bm.QLearning):
        learning_rate: float = 0.3
        caution: float = 0.1
        scale: float = 1.0
        floor: ClassVar[float] = 0.0

        def target(self, step):
            return scaled(self, self.ahead(step))

        def ahead(self, step):
            return max(self._least(each) for each in step.next_values)

        def _least(self, value):
            return max(value, self.floor)

        @field_validator("caution")
        @classmethod
        def small(cls, value):
            return min(value, 1)

    class Child(Parent):
        name = "child"

        def target(self, step):
            return super().target(step) * self.boldness

        @model_validator(mode="after")
        def sound(self):
            return self

        @property
        def boldness(self):
            return 1 - self.caution

        @cached_property
        def title(self):
            return self.name.title()

        @classmethod
        def timid(cls):
            return cls(caution=0.9)

        def describe(self):
            return self.title

        def __str__(self):
            return "a child"

    assert as_agent(Child.timid()).describe() == "Child"


@pytest.mark.parametrize("name", ["choose", "at", "__call__"])
def test_a_schedule_or_an_exploration_has_no_hooks(name):
    schedule, way = subclass(bm.LinearDecay, **{name: method})(1, 0, 9), subclass(bm.Softmax, **{name: method})()
    for settings in ({"learning_rate": schedule}, {"epsilon": schedule}, {"exploration": way}):
        with pytest.raises(bm.BellmarkError, match=f"Mine.{name} would never run"):
            bm.learn(WORLD, bm.QLearning(**settings), steps=1)
    assert as_agent(bm.QLearning(exploration=subclass(bm.Softmax)(2))).exploration.temperature == 2


class Walk(NamedTuple):
    end: int = 3

    def reset(self, state, rng):
        state[0] = 0

    def step(self, state, action, rng):
        state[0] += action
        return -1.0, self.arrived(state)

    def arrived(self, state):
        return state[0] == self.end

    def size(self):
        return self.end + 1

    def render(self, state):
        return "." * state[0]

    def _mine(self, state):
        return state


@pytest.mark.parametrize("name", ["allow", "allowed", "is_allowed", "_allows", "feature", "legal_actions", "reward"])
def test_a_rule_that_a_simulator_would_not_call(name):
    assert bm.Simulator(Walk(), sizes=[4], actions=2).size == 4
    with pytest.raises(bm.BellmarkError, match=f"Mine.{name} would never run.*allows"):
        bm.Simulator(subclass(Walk, **{name: method})(), sizes=[4], actions=2)
