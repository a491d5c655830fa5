"""Learning in a real browser, with the page's numbers checked against the library's."""

from base64 import b64decode

import numpy as np
import pytest
from browsing import number

import bellmark as bm
from bellmark.lab.forms import LAB_AGENTS
from bellmark.lab.presets import PRESETS
from bellmark.views.explanations import typeset

LECTURE = bm.world("lecture")


def preset(visitor, name):
    return visitor.open().choose("Presets", name)


def explanation(visitor, card=0):
    return visitor.page.locator(".explanation").nth(card).inner_text()


def test_steps_episodes_and_steering_are_the_librarys(visitor):
    agent = bm.Sarsa(learning_rate=0.5, temperature=2.0)
    learner = bm.Learner(LECTURE, agent, rng=7)
    visitor.open(mode="learn").choose("Agent", "sarsa").fill("Learning rate", 0.5).choose("Exploration", "Softmax")
    visitor.fill("Temperature", 2).fill("Seed", 7)
    assert explanation(visitor.click("Step")) == typeset(learner.step())
    assert explanation(visitor.press("ArrowUp")) == typeset(learner.step("north"))
    assert visitor.page.locator(".piece").first.get_attribute("data-at") == "{},{}".format(*learner.state)

    run = learner.run(episodes=3)
    visitor.click("Episode", times=3)
    assert (visitor.fact("Steps"), visitor.fact("Gap")) == (run.steps, pytest.approx(run.gap, rel=1e-3))
    optimum = bm.solve(LECTURE)
    assert visitor.fact("Not optimal") == sum(run.policy[cell] not in optimum.best_actions(cell) for cell in run.policy)
    assert visitor.numbers()[3, 0] == [pytest.approx(run.value((3, 0)), abs=0.0051)]
    assert visitor.numbers(card=1)[3, 0] == [19.2]
    assert visitor.click("Visits").numbers()[3, 0] == [run.visits[LECTURE.states.index((3, 0))].sum()]
    assert visitor.page.locator(".chart polyline").count() == 2


def test_a_race_at_full_speed_equals_runs_that_nobody_watched(visitor):
    visitor.open(mode="learn").click("Race a second agent").page.keyboard.press("f")
    visitor.page.wait_for_function("() => document.querySelector('.facts dd').textContent.length > 5")
    steps = visitor.press("f").fact("Steps")
    for card, agent in enumerate(("q-learning", "sarsa")):
        run = bm.learn(LECTURE, agent, steps=steps, rng=0)
        assert visitor.fact("Episodes", card) == run.episodes
        assert visitor.numbers(card=card)[3, 0] == [pytest.approx(run.value((3, 0)), abs=0.0051)]


def test_every_agent_has_a_form_and_a_bad_setting_is_named(visitor):
    visitor.open(mode="learn")
    assert visitor.page.locator("#agent-0 option").all_inner_texts() == LAB_AGENTS
    visitor.choose("Agent", "dyna-q").page.get_by_text("More settings").click()
    assert visitor.page.get_by_label("Planning steps").input_value() == "10"
    assert "learning_rate is 7" in visitor.fill("Learning rate", 7).text("#error")
    assert visitor.fill("Learning rate", "linear(1, 0.1, 50)").page.locator("#error").is_hidden()


@pytest.mark.parametrize("name", ["extraction", "policy-iteration", "maze", "model-based", "td"])
def test_a_link_that_names_a_preset_opens_it(visitor, name):
    setup = PRESETS[name]["setup"]
    visitor.open(preset=name)
    assert visitor.text("#hint") == PRESETS[name]["hint"]
    assert visitor.page.get_by_label("World").input_value() == setup["world"]["name"]
    assert visitor.text("#modes [aria-pressed=true]").lower() == setup["mode"]
    assert visitor.page.locator("#error").is_hidden()


def test_one_update_of_the_lecture(visitor):
    preset(visitor, "one-update").click("Step")
    assert explanation(visitor).endswith("= 73.8")
    assert explanation(visitor, 1).endswith("= 72")


def test_six_rooms_of_the_lecture(visitor):
    q = preset(visitor, "six-rooms").click("Episode", times=4).numbers("q")
    assert [max(q[room]) for room in ((0, 0), (0, 1), (0, 2), (1, 2))] == [5.12, 6.4, 8, 10]
    assert max(visitor.press("ArrowRight", "ArrowDown").click("Episode").numbers("q")[0, 0]) == 8
    assert "has no action 'north'" in visitor.press("ArrowUp").text("#error")


def test_side_by_side_of_the_lecture(visitor):
    assert preset(visitor, "side-by-side").click("Q").numbers("q")[0, 1] == [100, 81, 81]


@pytest.mark.parametrize("cure", ["trap", "optimism", "bonus"])
def test_the_exploration_trap_holds_one_agent_and_not_the_other(visitor, cure):
    preset(visitor, cure).choose("Pace", "2000").page.keyboard.press("p")
    visitor.page.wait_for_function("() => document.querySelector('.facts dd').textContent.length > 4")
    visitor.press("p")
    assert (visitor.fact("Gap"), visitor.fact("Gap", 1)) == (pytest.approx(10 * 0.9**3 - 0.9**2), 0)


def test_one_click_gives_the_librarys_bands_over_100_seeds(visitor):
    visitor.open(mode="learn").click("Race a second agent")
    with visitor.page.expect_response("**/api/bands") as response:
        visitor.click("100 seeds")
    assert visitor.page.locator(".chart .band").count() == 4
    curves = bm.compare(LECTURE, ["q-learning", "sarsa"], steps=20_000, seeds=100, rng=0).curves()
    drawn = np.frombuffer(b64decode(response.value.json()["charts"][1]["series"][1]["high"]["bytes"]))
    np.testing.assert_array_equal(drawn, curves.query("measure == 'gap' and agent == 'sarsa'")["high"])
    assert visitor.click("Step").page.locator(".chart .band").count() == 0


def test_the_mouses_weights_move_as_the_librarys_do(visitor):
    learner = bm.Learner(bm.world("cat-and-mouse"), bm.LinearQ(), rng=0)
    preset(visitor, "features")
    for _ in range(2):
        weights = learner.run(episodes=1).weights
        visitor.click("Episode")
        names, values = (visitor.page.locator(f".weights .{part}").all_inner_texts() for part in ("name", "number"))
        assert dict(zip(names, map(number, values), strict=True)) == pytest.approx(weights, abs=0.0051)
        assert any(weights.values())


def test_tabs_are_kept_apart(visitor, visit):
    visitor.open(mode="learn").click("Step", times=2)
    other = visit(visitor.address).open(mode="learn").click("Step")
    assert (other.fact("Steps"), visitor.click("Step").fact("Steps")) == (1, 3)


def test_an_exported_run_replays_with_no_server(visitor, tmp_path):
    preset(visitor, "cliff").click("Step")
    first = visitor.text("#boards")
    last = visitor.click("Episode", times=2).text("#boards")
    visitor.download("Export replay").save_as(tmp_path / "replay.html")
    visitor.address = "no server"
    visitor.page.goto("about:blank")
    visitor.page.goto((tmp_path / "replay.html").as_uri())
    visitor.page.get_by_role("button", name="Step").click()
    assert visitor.text("#boards") == first
    visitor.page.get_by_role("button", name="Play").click()
    visitor.page.get_by_text("4 of 4").wait_for()
    assert visitor.text("#boards") == last
