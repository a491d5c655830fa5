"""Drawing and planning in a real browser, with the page's numbers checked against the library's."""

from pathlib import Path

import pytest
from browsing import number, running_lab

import bellmark as bm
from bellmark.worlds.maps import parse_map

LECTURE = bm.world("lecture")


def shows(visitor, solution):
    expected = {cell: [pytest.approx(solution.value(cell), abs=0.0051)] for cell in solution.mdp.states}
    return visitor.numbers() == expected


def test_it_opens_on_the_lecture_grid_ready_to_step(visitor):
    visitor.follow(visitor.address).click("Step", times=2)
    assert visitor.numbers()[0, 3] == [69.64]
    assert shows(visitor, bm.solve(LECTURE, sweeps=2))
    assert shows(visitor.click("Back"), bm.solve(LECTURE, sweeps=1))
    assert shows(visitor.click("To the end"), bm.solve(LECTURE))
    assert "Converged" in visitor.text(".board-card")


def test_triangles_backup_and_extraction(visitor):
    solution = bm.solve(LECTURE, sweeps=2)
    visitor.open(step=2).click("Q").point(0, 3)
    assert visitor.numbers("q")[0, 3] == pytest.approx(solution.q[3], abs=0.051)
    assert "0.8 × (−2 + 0.9 × 100)" in visitor.text(".action.chosen")
    assert visitor.text(".result").endswith("= 69.64")
    visitor.click("Policy")
    assert "Policy extraction" in visitor.text(".backup")
    assert visitor.text(".result").endswith("= south")


def test_policy_iteration_plays_to_the_optimum(visitor):
    visitor.open().click("Policy iteration").click("Step")
    assert shows(visitor, bm.evaluate(LECTURE, "uniform"))
    assert "10 actions change" in visitor.click("Step").text(".board-card")  # the four exits have no choice to make
    visitor.click("To the end").click("Back", times=2).click("Play")
    visitor.page.get_by_text("converged").wait_for()
    assert shows(visitor, bm.solve(LECTURE))


def test_painting_sliding_resizing_and_downloading(visitor):
    visitor.open(mode="draw").point(2, 1).point(1, 1)
    visitor.click("Goal").fill("Exit pays", 7).point(0, 0).click("Start").point(2, 0).fill("Columns", 5)
    visitor.fill("Discount γ slider", 0.8).fill("Slip slider", 0.1).fill("Step reward", -1)
    drawn = "+7 . . . .\n. . -100 +100 .\nS X . . .\n. X -100 -100 .\n"
    assert shows(visitor, bm.solve(parse_map(drawn, gamma=0.8, slip=0.1, step_reward=-1)))
    assert Path(visitor.download("Download").path()).read_text() == drawn


def test_the_cliff_is_bridged_and_the_wind_still_blows_on_a_painted_world(visitor):
    visitor.open(mode="draw", world={"name": "cliff"}).point(2, 5).click("Floor")
    assert visitor.fact("Value of the start") == -15  # over the wall, by the second row
    for column in range(1, 11):
        visitor.point(3, column)
    assert visitor.fact("Value of the start") == -11
    visitor.click("Wall").point(3, 1).point(3, 0)
    assert "1 × (−100 + 1 × (−13))" in visitor.text(".backup")

    visitor.open(mode="draw", world={"name": "windy"}).fill("Columns", 11)
    assert visitor.fact("Value of the start") == -15  # and 7 with no wind


def test_a_gymnasium_lake_is_a_board(visit):
    lake = bm.solve(bm.MDP.from_gymnasium("FrozenLake-v1"))
    with running_lab("FrozenLake-v1") as address:
        visitor = visit(address).open(method="optimum", show="q")
    assert visitor.numbers("q")[3, 2] == pytest.approx(lake.q[14, ::-1], abs=0.0051)  # Gymnasium's 0 is west


def test_a_quick_stroke_leaves_no_gaps_and_spares_the_start(visitor):
    visitor.open(mode="draw", world={"name": "map", "map": ". . S . .\n. . . . G"})
    mouse = visitor.page.mouse
    mouse.move(*visitor.centre(0, 0))
    mouse.down()
    mouse.move(*visitor.centre(0, 4))
    mouse.up()
    assert [cell for cell in visitor.wait().numbers() if cell[0] == 0] == [(0, 2)]


def test_the_keyboard_alone_draws_and_steps(visitor):
    visitor.open().press("1", "ArrowRight", "ArrowRight", "Enter", "2", "n", "PageDown", "PageDown", "b")
    walled = parse_map(". X . .\n. X -100 100\n. . . .\nS X -100 -100", slip=0.2, step_reward=-2)
    assert shows(visitor, bm.solve(walled, sweeps=2))


def test_a_bad_map_shows_its_error_in_place_and_keeps_the_drawing(visitor):
    def upload(text):
        file = {"name": "map.txt", "mimeType": "text/plain", "buffer": text.encode()}
        visitor.page.locator("[type=file]").set_input_files(file)

    visitor.open(mode="draw")
    upload("S . ?\n. . G")
    visitor.page.locator("#editor").get_by_text("Line 1, cell 0,2: '?' is not a cell").wait_for()
    assert shows(visitor, bm.solve(LECTURE))
    visitor.fill("Map as text", "S . .\n. . G")
    assert shows(visitor, bm.solve(parse_map("S . .\n. . G", slip=0.2, step_reward=-2)))

    visitor.fill("Discount γ", 1).fill("Step reward", 1).point(0, 1)
    assert "gains without end" in visitor.text("#error")
    visitor.fill("Step reward", -1)
    assert shows(visitor, bm.solve(parse_map("S X .\n. . G", gamma=1, slip=0.2, step_reward=-1)))


def test_a_link_reproduces_the_page(visitor, visit):
    visitor.open(mode="draw").point(0, 1).fill("Slip", 0.4).click("Plan").click("Step", times=3).click("Q").point(2, 2)
    visitor.click("Copy link")
    other = visit(visitor.address).follow(visitor.page.url)
    assert other.text("main") == visitor.text("main")
    assert "Sweep 3" in other.text("main")
    assert shows(other.open(agents="[", step="x"), bm.solve(LECTURE, sweeps=0))
    assert "agents, step" in other.text("#status")


def test_a_slow_answer_is_not_waited_for_once_the_world_has_changed(visitor):
    visitor.open(world={"name": "cliff"}).page.route("**/api/plan", lambda route: None, times=1)  # never answered
    with visitor.page.expect_request("**/api/plan"):
        visitor.page.get_by_role("button", name="To the end").click()
    assert visitor.choose("World", "lecture").page.locator("#error").is_hidden()
    assert shows(visitor.click("To the end"), bm.solve(LECTURE))


def test_mazes_and_cat_and_mouse(visitor):
    visitor.open(mode="draw").choose("World", "maze").fill("Size", 9).fill("Maze number", 3)
    assert shows(visitor, bm.solve(bm.world("maze", size=9, seed=3)))
    game = bm.solve(bm.world("cat-and-mouse"))
    (start,) = game.mdp.start
    visitor.choose("World", "cat-and-mouse")
    assert visitor.numbers()[5, 3] == [pytest.approx(game.value((5, 3, *start[2:])), abs=0.0051)]
    visitor.page.keyboard.down("Shift")
    visitor.point(5, 2)
    assert visitor.numbers()[5, 3] == [pytest.approx(game.value((5, 3, 5, 2, start[4])), abs=0.0051)]
    assert "Too large to solve" in visitor.choose("World", "cat-and-mouse-large").text(".board-card")


def test_a_table_with_markup_in_its_names_its_replay_and_a_lost_server(visit, tmp_path):
    name = "</script><img src=x onerror=alert(1)>$&"
    table = tmp_path / "<b>costs.csv"
    table.write_text(f"state,action,next_state,probability,cost\n{name},<i>go,end,1,3\n{name},stay,{name},1,1\n")
    with running_lab(table, "--gamma", 0.5) as address:
        visitor = visit(address).open(place=0).click("To the end")
        assert visitor.text("tbody tr").split("\t") == [name, "stay", "2.00"]
        assert number(visitor.text(".action b:last-child")) == 3
        visitor.download("Export replay").save_as(tmp_path / "replay.html")
    visitor.click("Back")
    assert "server does not answer" in visitor.text("#error")
    assert name in visitor.text("tbody")

    visitor.page.goto((tmp_path / "replay.html").as_uri())
    visitor.page.get_by_label("Frame").fill("2")
    assert visitor.text("tbody tr").split("\t") == [name, "stay", "1.50"]
    assert visitor.page.locator("img, i").count() == 0
