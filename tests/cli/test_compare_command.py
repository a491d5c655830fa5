import json
import re
import shlex
from html import unescape
from pathlib import Path

import pandas as pd
import pytest

import bellmark as bm
from bellmark.cli.app import run

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = "--steps 2000 --seeds 8 --seed 1"


def test_flags_a_file_and_python_ask_the_same_question(bellmark):
    Path("deep").mkdir()
    Path("deep/row.txt").write_text("S . 10\n")
    Path("deep/study.toml").write_text(
        "steps = 2e3\nseeds = 8\nseed = 1\ngamma = 0.8\n"
        '[problems."map.txt"]\nproblem = "row.txt"\nslip = 0.2\n'
        "[agents.sarsa]\nepsilon = 0.3\n"
        "[agents.q-learning]\nepsilon = 0.3\n"
        '[grid]\nlearning_rate = [0.5, "linear(1, 0.1, 50)"]\n'
    )
    flags = "--agent sarsa --agent q-learning --epsilon 0.3 --grid learning-rate=0.5,linear(1,0.1,50)"
    printed = bellmark(f"compare map.txt {SMALL} --gamma 0.8 --slip 0.2 {flags} --json --out runs.parquet").out
    assert bellmark("compare deep/study.toml --json").out == printed
    agents, grid = [bm.Sarsa(epsilon=0.3), bm.QLearning(epsilon=0.3)], {"learning_rate": [0.5, "linear(1, 0.1, 50)"]}
    problems = {"map.txt": bm.read_model("map.txt", gamma=0.8, slip=0.2)}
    table = bm.compare(problems, agents, grid=grid, steps=2000, seeds=8, rng=1).to_frame()
    pd.testing.assert_frame_equal(pd.read_parquet("runs.parquet"), table, check_dtype=False)
    assert [row["area"] for row in json.loads(printed)["runs"]] == table["area"].tolist()
    assert len(json.loads(bellmark("compare deep/study.toml --seeds 2 --json").out)["runs"]) == 8


def test_the_text_says_who_is_ahead_who_is_tied_and_what_was_infinite(bellmark):
    text = bellmark("compare cliff --epsilon 0.1 --learning-rate 0.5 --steps 9000 --seeds 40 --seed 0").out
    assert "Final gap: q-learning is clearly ahead." in text
    assert re.search(r"2 +sarsa +≥ [\d.]+ .* \d+ infinite", text)
    assert "sarsa cannot be told apart from sarsa #2" in bellmark(f"compare lecture --agents sarsa,sarsa {SMALL}").out
    assert "fewer than 6 seeds" in bellmark("compare costs.csv --gamma 0.9 --steps 50 --seeds 1").out


def test_the_report_is_one_page_whose_command_repeats_it(bellmark):
    grid = "--grid epsilon=0.1,0.3 --grid learning-rate=0.1,0.5"
    bellmark(f"compare lecture --agents sarsa {grid} --steps 500 --seeds 6 --title <b>$x$ --out report.html")
    page = Path("report.html").read_text()
    assert "<b>" not in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert all(text in page for text in ("heat: sarsa", f"bellmark {bm.__version__}", "learning_rate=0.5"))
    Path("report.html").unlink()
    assert run(shlex.split(unescape(re.search("<pre>bellmark (.*?)</pre>", page)[1]))) == 0
    tables = [re.findall("<table>.*?</table>", text) for text in (page, Path("report.html").read_text())]
    assert tables[0] == tables[1]


def test_a_folder_is_reused_and_failures_set_the_status(bellmark):
    line = "compare lecture CartPole-v1 --agents sarsa --steps 200 --seeds 2 --folder work --plot study.png"
    first, second = bellmark(line, status=1), bellmark(line, status=1)
    assert first.out == second.out
    assert re.search(r"sarsa on CartPole-v1, 2 runs, first from seed \d+: A table needs discrete", first.out)
    assert "2 of 4 runs were already in work" in second.err
    assert Path("study.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cliff --grid epsilon", "NAME=A,B"),
        ("cliff --grid epsilon=0.1,0.2 --epsilon 0.1", "given twice"),
        ("cliff --planning-steps 3", "--planning-steps is not a setting of q-learning, sarsa"),
        ("cliff --out report.htm", ".html"),
        ("cliff --seeds 1e9", "GiB"),
        ("study.toml --epsilon 0.1", "Change them there"),
        ("study.toml", "study.toml: No such file"),
    ],
)
def test_refusals(bellmark, line, message):
    assert message in bellmark(f"compare {line}", status=1).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps = ", "not TOML"),
        ("version = 2", "version is 2"),
        ("step = 5", "Did you mean 'steps'"),
        ('agents = ["sarsa"]', "List the problems"),
        ('problems = ["cliff"]\n[[agents]]\nagent = "sarsa"', r"\[agents.NAME\]"),
        ('problems = ["cliff"]\n[agents.mine]\nagent = "sarsa"\nepsilon = 2', "agent 'mine': epsilon is 2"),
        ('agents = ["sarsa"]\n[problems.cliff]\nslop = 1', "Did you mean 'slip'"),
        ('agents = ["sarsa"]\nproblems = ["a_module:Thing-v0"]', "would import a module"),
    ],
)
def test_faulty_study_files(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(bm.BellmarkError, match=rf"study\.toml: .*{message}"):
        bm.read_study(tmp_path / "study.toml")


def means(name, metric, seeds):
    return bm.compare(**bm.read_study(EXAMPLES / name) | {"seeds": seeds}).ranking(metric).set_index("label")["mean"]


def test_the_cliff_example_gives_the_textbook_returns():
    """Sutton and Barto's figure for example 6.6 levels off near −25 for SARSA and −50 for Q-learning."""
    assert means("cliff.toml", "return", 200).to_dict() == pytest.approx({"sarsa": -25, "q-learning": -50}, abs=6)


def test_each_way_to_explore_escapes_the_trap():
    gaps = means("exploration.toml", "gap", 50)
    assert gaps.pop("no exploration") > 2.5
    assert len(gaps) == 3
    assert gaps.max() < 1
