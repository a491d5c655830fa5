import tracemalloc

import numpy as np
import pandas as pd
import pytest

import bellmark as bm
from bellmark.labels import Labels

COLUMNS = ["state", "action", "next_state", "probability", "reward"]


def chain(states, next_states):
    return pd.DataFrame({"state": states, "action": "go", "next_state": next_states, "probability": 1, "reward": 1})


def states_of(tmp_path, text):
    (tmp_path / "model.csv").write_text((";" if ";" in text else ",").join(COLUMNS) + "\n" + text.replace(" ", "\n"))
    return repr(list(bm.read_model(tmp_path / "model.csv").states))


@pytest.mark.parametrize("kind", [float, np.float32, object, str, "string", "category", "Float64", "Int64"])
def test_a_columns_type_does_not_change_its_numbers(kind):
    mdp = bm.MDP.from_frame(chain([10, -2], pd.Series([-2.0, 3.0]).astype(kind)), gamma=1, start="10")
    assert repr(list(mdp.states)) == "[-2, 3, 10]"
    assert bm.solve(mdp).start_value == pytest.approx(2)


def test_single_precision_goes_by_its_digits():
    assert list(bm.MDP.from_frame(chain([0.1, 0.2], np.float32([0.2, 0.1]))).states) == [0.1, 0.2]


@pytest.mark.parametrize(
    ("text", "states"),
    [
        ("0.5,go,1.0,1,0 1,go,0.50,1,0 -0.0,go,+1,1,0", "[0, 0.5, 1]"),
        ("100000,go,1e+05,1,0", "[100000]"),
        ("9007199254740993,go,9007199254740992,1,0", "[9007199254740992, 9007199254740993]"),
        ("007,go,7,1,0", "['007', '7']"),
        ("2,go,1.0,1,0 1,go,goal,1,0", "['2', '1', 'goal']"),
        ("1.1,go,1.10,1,0 1.10,go,end,1,0", "['1.1', '1.10', 'end']"),
        ("1;go;0,5;1;0 0,50;go;1,0;1;0", "[0.5, 1]"),
        ("1,0;go;0,5;1;0 0,5;go;0,0;1;0", "[0, 0.5, 1]"),
        ("1;go;1.000;1;0,5", "['1', '1.000']"),
        ("0,1;go;0,0;1;0 0,0;go;1,0;1;0", "['0,1', '0,0', '1,0']"),
        ("0,0;go;1,0;1;0", "[0, 1]"),
        ("3,1;go;3,10;1;0", "['3,1', '3,10']"),
    ],
)
def test_labels_in_a_file(tmp_path, text, states):
    assert states_of(tmp_path, text) == states


def test_long_numbers_that_a_float_has_rounded_are_refused():
    long = [2**60 + 1, 2**60 + 2]
    with pytest.raises(bm.BellmarkError, match="last digits lost"):
        bm.MDP.from_frame(chain(long, np.float64(long[::-1])))


def test_the_default_start_has_rows():
    assert bm.MDP.from_frame(chain([2, 1], [1, 0])).start == {1: 1}


def test_a_number_is_found_by_any_plain_spelling():
    numbers, texts = Labels("state", [0.5, 1, 2**60 + 1]), Labels("state", ["007", "7", "2.0", "1.1", "1.10"])
    assert list(map(numbers.match, ["1", "1.0", 1.0, ".50", f"{2**60 + 1}.0", "01"])) == [1, 1, 1, 0, 2, None]
    assert list(map(texts.match, [7, 7.0, "007", 2, "1.10", "1.100"])) == [1, 1, 0, 2, 4, None]


def test_counted_states_are_found_without_listing_them():
    states = Labels("state", range(10**6))
    tracemalloc.start()
    found = [states.match(label) for label in ("999999", "5.0", "goal", "1000000")]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [999_999, 5, None, None]
    assert peak < 10**5


def test_cells_keep_their_meaning_through_a_file_that_pandas_wrote(tmp_path):
    mdp = bm.world("lecture")
    solution = bm.solve(mdp)
    solution.to_frame().to_csv(tmp_path / "policy.csv"), mdp.to_frame().to_csv(tmp_path / "model.csv")
    assert bm.evaluate(mdp, bm.read_policy(tmp_path / "policy.csv")).gap < 1e-6
    assert bm.evaluate(bm.read_model(tmp_path / "model.csv", gamma=0.9, start=(3, 0)), solution).gap < 1e-6
