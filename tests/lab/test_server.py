"""The guards, tried on a server that these tests start on loopback."""

import json
import socket

import pytest

import bellmark as bm
from bellmark.lab.lab_problem import StartupProblem, opening
from bellmark.lab.limits import MAX_REQUEST_BYTES
from bellmark.lab.server import listen

TAB = {"tab": "a test's tab"}


def test_it_listens_on_loopback_and_names_a_port_that_is_taken():
    with listen(0) as listener:
        host, port = listener.getsockname()
        assert (listener.family, host) == (socket.AF_INET, "127.0.0.1")
        with pytest.raises(bm.BellmarkError, match=f"Port {port} cannot be used"):
            listen(port)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content_Type": "text/plain"}, 415),
        ({"Content_Length": str(MAX_REQUEST_BYTES + 1)}, 413),
    ],
)
def test_only_its_own_page_is_answered(send, headers, status):
    assert send("/api/plan", TAB, **headers)[0] == status


@pytest.mark.parametrize("path", ["/app.py", "/../app.py", "/..%2Fapp.py", "/page/main.js", "/docs", "/openapi.json"])
def test_no_path_leads_to_a_file(send, path):
    assert send(path)[0] == 404


def test_a_world_is_never_a_file(send, tmp_path):
    (path := tmp_path / "m.txt").write_text("S . G")
    for world in ({"name": str(path)}, {"name": "cat-and-mouse", "dials": {"layout": str(path)}}, {"name": "given"}):
        assert send("/api/plan", TAB | {"world": world})[0] == 422


@pytest.mark.parametrize(
    ("path", "question", "words"),
    [
        ("plan", {"world": {"name": "map", "map": "S" + "." * 250}}, "1×251"),
        ("plan", {"world": {"name": "maze", "dials": {"size": 3000}}}, "size is 3000"),
        ("plan", {"world": {"name": "car-rental", "dials": {"max_cars": 99}}}, "no setting 'max_cars'"),
        ("plan", {"step": 10**9}, "step is 1000000000"),
        ("learn", {"agents": [{"name": "sarsa"}] * 3}, "at most 2"),
        (
            "bands",
            {
                "world": {"name": "maze", "dials": {"size": 249}},
                "agents": [{"name": "linear-q", "settings": {"features": "tiles(256)"}}],
            },
            "256 tilings are too many",
        ),
        ("learn", {"agents": [{"name": "td", "settings": {"batch_size": "9" * 30}}]}, "batch_size is"),
        ("learn", {"agents": [{"name": "td", "settings": {"learning_rate": 10**400}}]}, "inf"),
        ("learn", {"agents": [{"name": "td", "settings": {"learning_rate": "\ud800"}}]}, "cannot read this request"),
        ("learn", {"agents": [{"name": "sarsa", "settings": {"exploration": {"self": 1}}}]}, "self"),
        ("plan", {"self": 1}, "no setting 'self'"),
        ("plan", {"world": {"name": "gambler", "map": "S G"}}, "Only a world with a cliff or wind"),
        ("learn", {"agents": [{"name": "dqn"}]}, "no agent 'dqn'"),
        ("learn", {"agents": [{"name": "sarsa", "settings": {"self": 1}}]}, "no setting 'self'"),
        ("learn", {"agents": [{"name": "sarsa"}], "command": "steps", "steps": 10**9}, "steps is 1000000000"),
        ("learn", {"agents": [{"name": "sarsa"}], "command": "steps", "action": 4}, "below 4"),
    ],
)
def test_too_much_is_refused_by_name(send, path, question, words):
    status, text = send(f"/api/{path}", TAB | question)
    assert status == 422
    assert words in json.loads(text)["error"]


def test_a_given_map_opens_as_text_with_its_settings():
    dials = {"gamma": 0.5, "slip": 0.2, "step_reward": -0.04, "reward_on": "entry"}
    given = StartupProblem(bm.world("four-by-three", **dials), "four-by-three", changed=True)
    assert opening(given) == {"name": "map", "map": ". . . +1\n. X . -1\nS . . .\n", "dials": dials}
