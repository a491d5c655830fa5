"""The public names, called in the ways in which people get them wrong."""

import inspect
import pickle
import pydoc
import re
import subprocess
import sys
from functools import cache

import gymnasium
import numpy as np
import pytest

import bellmark as bm

FUNCTIONS = [name for name in bm.__all__ if inspect.isfunction(getattr(bm, name))]


@cache
def names():
    mdp, env = bm.world("lecture"), gymnasium.make("FrozenLake-v1")
    made = {"mdp": mdp, "env": env, "solution": bm.solve(mdp), "run": bm.learn(mdp, steps=100, rng=0)}
    return made | {"bm": bm, "np": np, "gymnasium": gymnasium, "P": np.ones((1, 1, 1)), "R": np.ones((1, 1))}


@pytest.mark.parametrize(
    ("slip", "remedy"),
    [
        ("bm.learn(mdp, seed=0)", "'rng'"),
        ("bm.Learner(mdp, random_state=0)", "'rng'"),
        ("bm.learn(mdp, total_timesteps=10)", "'steps'"),
        ("bm.compare(mdp, episodes=10)", "'steps'"),
        ("bm.learn(mdp, epsilon=0.1)", "bm.QLearning(epsilon="),
        ("bm.solve(mdp, epsilon=0.1)", "'tol'"),
        ("bm.solve(mdp, gamma=0.5)", "mdp.replace(gamma="),
        ("bm.learn(mdp, 'sarsa', 100)", "too many positional arguments"),
        ("bm.evaluate(run)", "'policy'"),
        ("bm.learn(bm.Sarsa(), mdp)", "Give"),
        ("bm.evaluate(run, env)", "Give"),
        ("bm.resume(mdp, run)", "A run is needed"),
        ("bm.extract_policy(solution.values, mdp)", "An MDP is needed"),
        ("bm.save('values.csv', solution)", "Give"),
        ("bm.solve('lecture')", "bm.world('lecture')"),
        ("bm.learn('machine.csv')", "bm.read_model('machine.csv'"),
        ("bm.compare(['cliff', 'a.csv'])", "bm.read_model('a.csv'"),
        ("bm.compare('study.toml')", "bm.read_study('study.toml')"),
        ("bm.solve(env)", "from_gymnasium(env)"),
        ("bm.solve(P, R, 0.9)", "help(bm.solve)"),
        ("bm.MDP(P, R, 0.9)", "MDP.from_arrays"),
        ("bm.MDP.from_arrays(P, R, discount=0.9)", "'gamma'"),
        ("bm.learn(mdp.to_frame(), gamma=0.9)", "from_frame"),
        ("bm.evaluate(mdp, 'run.npz')", "bm.load('run.npz')"),
        ("bm.evaluate(mdp, bm.QLearning())", "bm.learn"),
        ("bm.evaluate(mdp, solution.values)", "bm.extract_policy"),
        ("bm.evaluate(env, lambda state: 'left')", "[0, 1, 2, 3]"),
        ("bm.evaluate(env, run)", "another problem"),
        ("bm.evaluate(env, bm.Learner(gymnasium.make('Taxi-v4')).result())", "another problem"),
        ("bm.evaluate(mdp, run, episodes=1, gamma='0.9')", "from 0 to 1"),
        ("bm.learn(mdp, gamma=np.nan)", "from 0 to 1"),
        ("bm.learn(mdp, steps=-1)", "whole number"),
        ("bm.learn(mdp, record='log.csv')", "True or False"),
        ("bm.solve(mdp, average='no')", "True or False"),
        ("bm.solve(mdp, progress=True)", "a function"),
        ("bm.DQN('MlpPolicy', env)", "bm.learn(problem, agent)"),
        ("bm.QLearning(alpha=0.1)", "'learning_rate'"),
        ("bm.QLearning(gamma=0.9)", "gamma= to bm.learn"),
        ("bm.QLearning(0.1, learning_rate=0.2)", "once"),
        ("bm.QLearning(learning_rate=True)", "a number"),
        ("setattr(bm.QLearning(), 'learning_rate', 0.1)", ".replace(learning_rate="),
        ("solution.policy['3;0']", "(3, 0)"),
    ],
)
def test_a_slip_is_refused_with_its_remedy(slip, remedy):
    with pytest.raises(bm.BellmarkError, match=re.escape(remedy)):
        eval(slip, names())


@pytest.mark.parametrize(
    "call",
    [
        "bm.learn(mdp, bm.QLearning, steps=1e2, rng=0.0)",
        "bm.learn(mdp, 'QLearning', steps=np.float32(100), rng=np.int64(0), progress=False)",
        "bm.learn(problem=mdp, agent=bm.QLearning(initial_q=np.int8(0), epsilon=None), steps=np.uint8(100), rng=0)",
    ],
)
def test_other_spellings_give_the_same_run(call):
    run = eval(call, names())
    np.testing.assert_array_equal(run.q, names()["run"].q)
    assert run.agent.settings() == names()["run"].agent.settings()


def test_a_frame_is_a_policy():
    mdp, solution = bm.world("six-rooms"), bm.solve(bm.world("six-rooms"))
    assert bm.evaluate(mdp, solution.to_frame()).start_value == pytest.approx(8)


def test_a_model_of_another_library_is_a_policy():
    class Model:
        def predict(self, observation, deterministic=False):
            return np.array({0: 1, 4: 1, 8: 2, 9: 1}.get(observation, 2) if deterministic else 0), None

    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    assert bm.evaluate(env, Model(), episodes=2).mean == 1
    assert bm.evaluate(bm.MDP.from_gymnasium(env), Model()).start_value == pytest.approx(0.99**5)


def test_refusals_are_also_the_errors_that_python_would_raise():
    with pytest.raises(TypeError):
        bm.solve()
    policy = bm.solve(bm.world("six-rooms")).policy
    assert (policy.get("s5"), policy.get("s9"), "s5" in policy, "s1" in policy) == (None, None, False, True)
    with pytest.raises(AttributeError, match="Did you mean 'Sarsa'"):
        _ = bm.SARSA


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_keeps_its_signature_and_can_be_sent_to_a_worker(name):
    function = getattr(bm, name)
    assert inspect.signature(function) == inspect.signature(function.__wrapped__)
    assert pickle.loads(pickle.dumps(function)) is function
    with pytest.raises(bm.BellmarkError):
        function()


def test_help_shows_an_agents_settings():
    shown = pydoc.plain(pydoc.render_doc(bm.DynaQ))
    assert re.search(r"DynaQ\(\s*learning_rate=.*planning_steps=10,\s+\*,\s+epsilon=None", shown, re.DOTALL)


def test_importing_loads_no_library():
    script = "import sys, bellmark; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
