import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmark as bm
from bellmark.worlds import map_parser
from bellmark.worlds.maps import parse_map

PLAIN = ". . +1.5\nS # -10\n"
MOVING_AI = "type octile\nheight 3\nwidth 4\nmap\n.T..\n.@.W\nGS..\n"


def rows(mdp):
    return [column.tolist() for column in mdp.outcomes()]


def test_the_defaults_of_a_drawn_map():
    mdp = parse_map("S.G\n#_H")
    assert mdp.states == [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2)]
    assert mdp.actions == ["north", "east", "south", "west"]
    assert (mdp.gamma, mdp.start) == (0.9, {(0, 0): 1.0})
    assert bm.solve(mdp).values == pytest.approx([0.81, 0.9, 1, 0.81, 0])


def test_an_exit_pays_in_place_of_the_step_reward():
    on_action = parse_map("S . 10", gamma=0.5, step_reward=-1)
    on_entry = parse_map("S . 10", gamma=0.5, step_reward=-1, reward_on="entry")
    assert bm.solve(on_action).values == pytest.approx([1, 4, 10])
    assert bm.solve(on_entry).values == pytest.approx([4, 10, 0])
    assert (on_action.terminal.tolist(), on_entry.terminal.tolist()) == ([False] * 3, [False, False, True])


@pytest.mark.parametrize(
    "text",
    [
        "f _ 1.5\ns x -10",
        "\n\n. . +1.5  \n\n  S # -10\t\n\n",
        ".\t.\t1,5\r\nS\t#\t−10\r\n",
        "\ufeff.\u00a0. 15e-1\nS X –10.",
        "Warehouse\n" + PLAIN,
        "Exercise 4 map\n" + PLAIN,
        "# the north wing\n. . +1.5\n// and the south wing\nS # -10",
        PLAIN + "Legend: S start, . floor, # wall",
    ],
)
def test_maps_as_people_type_them(text):
    mdp = parse_map(text)
    assert rows(mdp) == rows(parse_map(PLAIN))
    assert mdp.start == {(1, 0): 1.0}


@pytest.mark.parametrize(
    ("text", "dotted"),
    [
        ("#####\n#S G#\n#####", "#####\n#S.G#\n#####"),
        ("Maze\n  #####  \n  #S  # \n\n  # #G#\r\n  #####", "#####\n#S..#\n#.#G#\n#####"),
        ("#######\n# S G #\n# # # #\n#######", "#######\n#.S.G.#\n#.#.#.#\n#######"),
        ("######\n#S. G#\n######", "######\n#S..G#\n######"),
        ("#####\nS   #\n#  G \n#####", "#####\nS...#\n#..G.\n#####"),
        ("S ##\n #\n   G", "S.##\n.#..\n...G"),
        (" S# \n    \n  G \n    ", ".S#.\n....\n..G.\n...."),
        ("S # G\n# H #", "S#G\n#H#"),
        ("  S#G \n  #H#", "S#G\n#H#"),
        ("S\t#\n#\tG", "S#\n#G"),
        ("S   #  10\n#  -1   G", "S # 10\n# -1 G"),
    ],
)
def test_spaces_may_be_floor(text, dotted):
    mdp, expected = parse_map(text), parse_map(dotted)
    assert (mdp.states, mdp.start, rows(mdp)) == (expected.states, expected.start, rows(expected))


def test_a_generated_maze_is_the_same_with_spaces():
    rng = np.random.default_rng(0)
    for _ in range(100):
        cells = np.pad(rng.choice(list("..#"), rng.integers(2, 7, 2)), 1, constant_values="#")
        cells[1, 1], cells[-2, -2] = "S", "G"
        text = "\n".join(map("".join, cells))
        assert rows(parse_map(text.replace(".", " "))) == rows(parse_map(text))


def test_cat_and_mouse_takes_spaces_for_floor():
    text = "######\n#M..*#\n#.#.C#\n######"
    assert map_parser.read_chase(text.replace(".", " ")).tolist() == list(map(list, text.split()))


def test_a_title_is_noted():
    assert parse_map("Maze\nS..G").notes == ("Line 1 is not part of the map: 'Maze'.",)


def test_one_column_may_hold_long_numbers():
    assert bm.solve(parse_map("S\n.\n-10\n+20")).values == pytest.approx([0, 0, -10, 20])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no cells"),
        ("##\n##", "no cell to act in"),
        ("S..\n\n..\n..G", r"Line 3 has 2 cell\(s\) where the map has 3"),
        ("S..\n..S", "2 starts.*line 1, cell 0,0 and line 2, cell 1,2"),
        ("0010\n0100", "write . for floor"),
        ("S 0 1\n1 0 G", "write . for floor"),
        ("\nS . .\n. ? G", "Line 3, cell 1,1: '\\?' is not a cell"),
        ("start . goal\n. . .", "Line 1, cell 0,0: 'start'"),
        ("S.AB\n...G", "Line 1, cell 0,2: 'A'"),
        ("S..-1", "Separate the cells with spaces"),
        ("####\n#S G#", "Line 2 has 5 cell"),
        ("S . .\n. .. G", "Line 1 has spaces"),
        ("#####\n#S. G#\n#####", "Line 2 has 6 cell"),
        ("#####\n#S G\n#####", "Line 2 has 4 cell"),
        ("######\n#S 10#\n######", "'######' is not a cell|Line 2 has spaces"),
        ("S   G", "Line 1: spaces could be floor"),
        ("S  #\n # G", "Line 1: spaces could be floor"),
        ("# # # #\n# S   #\n#   G #", "Line 2: spaces could be floor"),
        ("    S ##\n    ## G  \n     #", "Line 1: spaces could be floor"),
        ("S ##\n\n## G", "Line 2: spaces could be floor"),
        ("S . nan", "'nan' is not a cell"),
        ("S . 1,000", "could be 1000 or 1"),
        ("S . 1e999", "too large"),
        (MOVING_AI, "--goal"),
        (MOVING_AI[:-5], "2 rows follow"),
        (MOVING_AI.replace("@", "?"), "Line 6, cell 1,1"),
        (MOVING_AI.replace("width 4", "width 5"), "Line 5 has 4"),
    ],
)
def test_bad_maps_are_refused(text, message):
    with pytest.raises(bm.BellmarkError, match=message):
        parse_map(text)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"slip": 1.2}, "slip is 1.2"),
        ({"slip": "much"}, "slip is 'much'"),
        ({"step_reward": float("nan")}, "step_reward is nan"),
        ({"reward_on": "exit"}, "reward_on is 'exit'"),
        ({"gamma": 2}, "gamma is 2"),
        ({"start": "1,1"}, "start 1,1 is not an open cell"),
        ({"goal": (-1, 0)}, "goal -1,0 is off the map"),
        ({"goal": "left"}, "row,column"),
    ],
)
def test_bad_settings_are_refused(setting, message):
    with pytest.raises(bm.BellmarkError, match=message):
        parse_map(PLAIN, **setting)


def test_the_size_limit(monkeypatch):
    monkeypatch.setattr(map_parser, "MAX_CELLS", 5)
    with pytest.raises(bm.BellmarkError, match="Line 2 takes the map past the limit of 5"):
        parse_map(PLAIN)


@pytest.mark.parametrize("start", [(0, 1), [0, 1], "0,1", " (0, 1) ", {(0, 1): 1.0}])
def test_ways_to_give_the_start(start):
    assert parse_map(PLAIN, start=start).start == {(0, 1): 1.0}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_moving_ai_value_is_minus_the_distance(newline):
    mdp = parse_map(MOVING_AI.replace("\n", newline), start="0,0", goal=(0, 3))
    assert (mdp.gamma, len(mdp.states)) == (1, 9)
    assert bm.solve(mdp).start_value == pytest.approx(-7)


def outcomes_by_hand(cells, cell, action, slip, on_entry):
    """{(next cell, reward, ends): probability}, with a step reward of −1."""
    if cells[cell] == "7":
        return {} if on_entry else {(cell, 7.0, True): 1.0}
    found = {}
    for turn, chance in ((0, 1 - slip), (1, slip / 2), (3, slip / 2)):
        down, right = [(-1, 0), (0, 1), (1, 0), (0, -1)][(action + turn) % 4]
        reached = (cell[0] + down, cell[1] + right)
        reached = cell if cells.get(reached, "#") == "#" else reached
        ends = on_entry and cells[reached] == "7"
        key = reached, 7.0 if ends else -1.0, ends
        found[key] = found.get(key, 0) + chance
    return {key: chance for key, chance in found.items() if chance}


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.integers(1, 4), st.integers(1, 4), st.sampled_from([0, 0.2, 1]), st.booleans(), st.data())
def test_any_grid_matches_the_rules_applied_cell_by_cell(height, width, slip, on_entry, data):
    cells = {cell: data.draw(st.sampled_from("..#7")) for cell in np.ndindex(height, width)} | {(0, 0): "."}
    text = "\n".join("".join(cells[row, column] for column in range(width)) for row in range(height))
    mdp = parse_map(text, slip=slip, step_reward=-1, reward_on="entry" if on_entry else "action")
    outcomes = list(zip(*rows(mdp), strict=True))
    expected_rewards = mdp.by_action(mdp.dynamics.reward, 0.0)
    for state, cell in enumerate(mdp.states):
        for action in range(4):
            own = [row[2:] for row in outcomes if row[:2] == (state, action)]
            expected = outcomes_by_hand(cells, cell, action, slip, on_entry)
            assert len(own) == len(expected)
            assert {(mdp.states[to], pay, ends): chance for to, chance, pay, ends in own} == pytest.approx(expected)
            assert expected_rewards[state, action] == pytest.approx(sum(key[1] * p for key, p in expected.items()))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text(".#SGH_01-+,e \t\nabz−/", max_size=20))
def test_any_text_is_a_model_or_a_refusal(text):
    try:
        mdp = parse_map(text)
    except bm.BellmarkError:
        return
    assert np.isfinite(mdp.dynamics.reward).all()
