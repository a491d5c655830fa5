"""What holds across the commands: their help, their files and the words of their refusals."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pandas as pd
import pytest

import bellmark as bm
from bellmark.cli import output
from bellmark.cli.app import COMMANDS
from bellmark.cli.messages import in_flags
from bellmark.files.figure_files import figure_format
from bellmark.files.saving import TABLE_FORMATS

NAMES = [command.__name__ for command in COMMANDS]
WITH_A_RESULT = [
    "solve costs.csv --gamma 0.5",
    "evaluate costs.csv uniform --gamma 0.5",
    "learn costs.csv --gamma 0.5 --steps 10",
    "play costs.csv --gamma 0.5",
    "compare costs.csv --gamma 0.5 --agents q-learning --steps 10 --seeds 2 --workers 1",
    "estimate log.csv --gamma 0.5",
]


@pytest.fixture(autouse=True)
def _log(bellmark):
    Path("log.csv").write_text("state,action,next_state,cost,terminated\na,wait,a,2,false\na,fix,b,3,true\n")


def flags_of(bellmark, command):
    """Each flag's line of the help, with its continuations."""
    text = re.sub(r"\n {3,}", " ", bellmark(f"{command} --help").out)
    return {flag: "".join(rest.split()) for flag, rest in re.findall(r"^  (--[\w-]+)(.*)", text, re.MULTILINE)}


def test_a_shared_flag_is_told_alike_and_every_flag_is_in_the_manual(bellmark):
    manual = "".join(page.read_text("utf-8") for page in (Path(__file__).parents[2] / "docs").glob("*.md"))
    texts = defaultdict(set)
    for command in NAMES:
        for flag, text in flags_of(bellmark, command).items():
            assert flag in manual or f"`{flag[2:].replace('-', '_')}`" in manual
            if command not in ("estimate", "worlds"):  # a log has other defaults, and worlds no states
                texts[flag].add(text)
    differing = {flag for flag, variants in texts.items() if len(variants) > 1}
    assert differing == {"--episodes", "--out", "--policy", "--steps"}


@pytest.mark.parametrize("line", WITH_A_RESULT)
def test_every_result_can_be_printed_saved_and_drawn(bellmark, line):
    streams = bellmark(f"{line} --json --out result.json --plot result.svg")
    assert json.loads(streams.out) == json.loads(Path("result.json").read_text())
    assert "<svg" in Path("result.svg").read_text("utf-8")
    assert streams.err.endswith("Saved result.json.\nSaved result.svg.\n")


@pytest.mark.parametrize("line", WITH_A_RESULT)
def test_files_are_checked_before_the_input_is_read(bellmark, line):
    name = line.split()[1]
    Path(name).write_text("not a table")
    Path("link.csv").hardlink_to(name)
    for flags, message in [
        (f"--out {name}", "would overwrite the input"),
        ("--out link.csv", "would overwrite the input"),
        ("--out result.png", "--out result.png: Cannot save"),
        ("--plot result.csv", "--plot result.csv: Cannot save"),
        ("--plot absent/result.png", "Cannot write"),
    ]:
        assert message in bellmark(f"{line} {flags}", status=1).err


def test_a_workbook_is_read_by_its_own_sheet_and_titles(bellmark):
    table = pd.DataFrame({"Condition": ["a"], "action": "fix", "next_state": "b", "probability": 1, "Spent": 3})
    with pd.ExcelWriter("book.xlsx") as book:
        table.to_excel(book, sheet_name="Old", index=False)
        table.assign(Spent=5).to_excel(book, sheet_name="New", index=False)
    flags = "book.xlsx --gamma 0.5 --columns state=Condition --columns cost=Spent --json"
    assert json.loads(bellmark(f"solve {flags}").out)["start_value"] == 3
    assert json.loads(bellmark(f"solve {flags} --sheet New").out)["start_value"] == 5
    assert json.loads(bellmark(f"estimate {flags} --sheet New --final all").out)["naive_value"] == 5
    assert "NAME=TITLE" in bellmark("solve book.xlsx --columns state", status=1).err


def test_the_endings_are_those_that_can_be_written():
    assert output.TABLES == TABLE_FORMATS
    assert [figure_format(f"a{ending}") for ending in output.FIGURES] == ["png", "svg", "pdf"]


def test_a_study_keeps_the_files_that_it_names(bellmark):
    Path("study.toml").write_text("agents = ['sarsa']\ngamma = 0.5\n[problems.mine]\nproblem = 'costs.csv'\n")
    assert "overwrite the input" in bellmark("compare study.toml --out costs.csv", status=1).err
    assert "overwrite the input" in bellmark("compare cliff --agents td --policy wait.csv --out wait.csv", status=1).err


def test_a_failed_save_loses_neither_the_result_nor_the_other_files(bellmark, monkeypatch):
    def full(*_):
        raise bm.BellmarkError("The disk is full.")

    monkeypatch.setattr(bm, "save", full)
    streams = bellmark("solve map.txt --out values.csv --plot values.svg", status=1)
    assert "Error bound" in streams.out
    assert streams.err.endswith("Saved values.svg.\nError: The disk is full.\n")


def test_agents_without_commas_are_pointed_out(bellmark):
    assert "--agents q-learning,sarsa" in bellmark("compare cliff --agents q-learning sarsa", status=1).err


def test_worlds_fit_a_narrow_terminal(bellmark, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    assert max(map(len, bellmark("worlds").out.splitlines())) <= 40


@pytest.mark.parametrize(
    ("message", "worded"),
    [
        ("steps is 0. Give more.", "--steps is 0. Give more."),
        ("Use a smaller learning_rate.", "Use a smaller --learning-rate."),
        ("Leave out gamma, steps and start.", "Leave out --gamma, --steps and --start."),
        ("Give start (--start), or --state (state=).", "Give --start, or --state."),
        ("Try gamma=0.5. Give steps= too.", "Try --gamma 0.5. Give --steps too."),
        ("5 steps from the start are too many.", None),
        ("a.csv: line 2: state is empty.", None),
        ("learning_rate.csv: There is no state 'learning_rate'.", None),
        ("study.toml: learning_rate is 2.", None),
        ("Call bm.resume(run, steps=0).", None),
    ],
)
def test_keywords_become_flags_and_plain_words_stay(message, worded):
    assert in_flags(message, ["gamma", "steps", "start", "state", "learning_rate"], ["steps"]) == (worded or message)
