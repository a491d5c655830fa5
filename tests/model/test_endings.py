"""What ends an episode in a model, and which sums of probabilities are mere rounding."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmark as bm

COLUMNS = ["state", "action", "next_state", "probability"]
TOY = [(0, "stop", 0, 1, 1, True), (0, "push", 1, 1, 0, False), (1, "cash", 0, 1, 3, True)]  # worth 0.9 × 3


def chain(*states, amount="cost"):
    """Each state leads to the next for 1, and the last has no rows."""
    rows = {"state": states[:-1], "action": "go", "next_state": states[1:], "probability": 1, amount: 1}
    return pd.DataFrame(rows)


def value(frame, **options):
    return bm.solve(bm.MDP.from_frame(frame, **{"gamma": 0.9} | options)).start_value


@pytest.mark.parametrize(
    "titles",
    [
        "s a sp p r done",
        "s a s' P R Terminal",
        "idstatefrom idaction idstateto probability reward is_terminal",
        "obs actions next_obs prob rewards terminations",
    ],
)
def test_titles_in_common_use(titles):
    assert value(pd.DataFrame(TOY, columns=titles.split())) == pytest.approx(2.7)


@pytest.mark.parametrize("title", ["absorbing", "GameOver", "is_final", "Episode ends"])
def test_a_column_that_looks_like_endings_is_mapped_or_dismissed(title):
    frame = pd.DataFrame(TOY, columns=[*COLUMNS, "reward", title])
    with pytest.raises(bm.BellmarkError, match=f"row 0 .*{title}.* terminated=none"):
        value(frame)
    assert value(frame, columns={"terminated": title}) == pytest.approx(2.7)
    assert value(frame, columns={"terminated": None}) == pytest.approx(2.7 / (1 - 0.81))


def test_columns_that_change_nothing_need_no_dismissing():
    frame = chain("a", "b", "goal").assign(absorbing=[False, True], end_date="2024-05-06", final_price=[0, 12], id=7)
    assert value(frame) == pytest.approx(1.9)


def test_one_refusal_names_all_missing_columns():
    with pytest.raises(bm.BellmarkError, match="no action column, no probability column and no reward or cost column"):
        value(pd.DataFrame({"state": ["a"], "next_state": ["b"]}))


@pytest.mark.parametrize(
    "states",
    [
        *[("good", "broken", slip) for slip in ("brokn", "borken", "brokken", "vroken", "Broken", "broken.", "god")],
        ("new", "old", "nwe"),
        ("worn out", "new", "worn_out"),
        ("room A", "room B", "rom A"),
        ("wear 1", "wear 2", "waer 1"),
        (("old", 1), ("new", 1), ("olf", 1)),
        (0.3, 0.7, 0.1 + 0.2),
        ("0.5", "new", "0.50"),
        ("0,0", "0,1", "0, 1"),
        ("(0, 0)", "(0, 1)", "(0,1)"),
        ("1-5", "6-10", "6 - 10"),
        ("0%", "50%", "50 %"),
        ("500", "1000", "1,000"),
    ],
)
def test_a_near_miss_is_refused_until_it_is_declared(states):
    frame = chain(*states, amount="reward")
    with pytest.raises(bm.BellmarkError, match=r"row 1 .* has no rows.* nearly .*--final"):
        value(frame)
    assert value(frame, final=[states[-1]]) == value(frame, final="all") == pytest.approx(1.9)
    assert value(bm.MDP.from_frame(frame, final="all").to_frame()) == pytest.approx(1.9)


@pytest.mark.parametrize(
    "states",
    [
        ("new", "worn", "won"),
        ("new", "old", "sold"),
        ("employed", "student", "unemployed"),
        ("room A", "room B", "room C"),
        ("statea", "stateb", "statec"),
        ("stage I", "stage II", "stage III"),
        ("JFK", "LAX", "LAS"),
        ("start", "H", "HH", "HHT"),
        ("X--O", "-XO-", "XO--", "O-X-", "X-O-"),
        ("XXOB", "XOBB", "OXBB", "BXOB", "XXOO"),
        ("3,3", "2,4", "3,4"),
        ("-1,2", "1,2", "-1,-2", "1,-2"),
        ("r0c1", "r0c2", "r0c3"),
        ("A3", "C2", "C3"),
        (1, 2, 99),
        (1, 3, 2),
    ],
)
def test_other_endings_need_no_declaring(states):
    assert value(chain(*states), gamma=1) == pytest.approx(len(states) - 1)


def test_a_function_may_misspell_too():
    def model(ends):
        outcomes = {"good": [(1, "broken", 0)], "broken": [(1, "brokn", -1, ends)]}
        return bm.MDP.from_function("good", lambda state: ["go"] * (state in outcomes), lambda at, _: outcomes[at])

    with pytest.raises(bm.BellmarkError, match=r"'brokn' has no actions.* 'broken'"):
        model(False)
    assert model(True).terminal.tolist() == [False, False, True]


@pytest.mark.parametrize(
    "states",
    [
        (0, 1, 2),
        (1, 0, -1),
        (0, 5, 10),
        (0.1, 0.2, 0.3),
        ("s9", "s10", "s11"),
        ("new", "1", "2"),
        ("2,0", "3,0", "4,0"),
    ],
)
def test_one_past_the_edge_is_refused_for_costs_and_averages(states):
    refusal = pytest.raises(bm.BellmarkError, match=f"state {states[-1]},.*final=. {states[-1]}")
    with refusal:
        value(chain(*states))
    assert value(chain(*states), final=states[-1], start=states[0]) == pytest.approx(1.9)
    assert value(chain(*states, amount="reward"), start=states[0]) == pytest.approx(1.9)
    with refusal:
        bm.solve(bm.MDP.from_frame(chain(*states, amount="reward")).replace(gamma=0.5), average=True)


@pytest.mark.parametrize("suffix", ["npz", "csv", "parquet"])
def test_a_saved_model_keeps_what_was_declared_and_what_was_not(tmp_path, suffix):
    frame, path = chain(0, 1, 2, amount="reward"), tmp_path / f"model.{suffix}"
    bm.save(bm.MDP.from_frame(frame), path)
    with pytest.raises(bm.BellmarkError, match=r"final=. 2"):
        bm.solve(bm.read_model(path), average=True)
    assert bm.solve(bm.read_model(path, final="2"), average=True).gain == 0
    for declared in bm.MDP.from_frame(frame, final=2), bm.MDP.from_frame(chain(0, 1, 2), final=2), bm.world("gambler"):
        bm.save(declared, path)
        assert bm.read_model(path).past_edge == bm.MDP.from_frame(declared.to_frame()).past_edge == ()


def test_a_tuple_past_the_edge_is_refused():
    with pytest.raises(bm.BellmarkError, match="state 4,0, next to"):
        value(chain(*((row, 0) for row in range(5))))


@pytest.mark.parametrize("slip", ["Worn", "wron"])
def test_a_slip_in_the_state_column_takes_no_action_away(slip):
    rows = [("good", "run", "worn", 1, 0), ("worn", "run", "worn", 1, 20), (slip, "fix", "good", 1, 5)]
    frame = pd.DataFrame(rows, columns=[*COLUMNS, "cost"])
    with pytest.raises(bm.BellmarkError, match=f"row 2 .*{slip}.* nearly 'worn'.*--start"):
        value(frame)
    assert value(frame, start=slip) == pytest.approx(5 + 0.9 * 180)
    assert value(frame.replace("fix", "run")) == value(frame.replace({slip: "s1", "worn": "s2"})) == pytest.approx(180)


def test_endings_that_are_inverted_or_lead_nowhere():
    frame = pd.DataFrame(TOY, columns=[*COLUMNS, "reward", "done"])
    assert value(frame.assign(next_state=[None, 1, None])) == pytest.approx(2.7)
    frame["continue"] = ~frame.pop("done")
    with pytest.raises(bm.BellmarkError, match=r"row 0 .*continues=continue;"):
        value(frame)
    assert value(frame, columns={"continues": "continue"}) == pytest.approx(2.7)


def test_a_final_state_may_have_rows():
    assert value(chain("a", "b", "c", "a"), final="c") == pytest.approx(1.9)


def builders(chances):
    size = len(chances)
    frame = pd.DataFrame({"state": "a", "action": "go", "next_state": "a", "probability": chances, "reward": 1})
    return [
        lambda: bm.MDP.from_frame(frame),
        lambda: bm.MDP.from_frame(frame.assign(probability=[f"{100 * chance:.10f}%" for chance in chances])),
        lambda: bm.MDP.from_function("a", ["go"], lambda *_: [(chance, "a", 1) for chance in chances]),
        lambda: bm.MDP.from_pairs(range(size), [0] * size, np.float32([chances] * size), np.ones(size)),
    ]


@pytest.mark.parametrize(
    "chances", [[0.333] * 3, [0.167] * 6, [0.063, 0.938], [0.25, 0.333, 0.416], [0.666, 0.333, 0.000999]]
)
def test_rounding_is_rescaled(chances):
    for build in builders(chances):
        assert build().dynamics.probability[: len(chances)] == pytest.approx(np.divide(chances, sum(chances)))


@pytest.mark.parametrize(
    "chances", [[0.999], [0.999999], [0.5, 0.499], [0.7, 0.2, 0.099], [0.9, 0.09, 0.009], [0.99, 0.0099], [0.33] * 3]
)
def test_a_missing_outcome_is_not(chances):
    for build in builders(chances):
        with pytest.raises(bm.BellmarkError, match=r"sum to 0\.9"):
            build()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.integers(2, 8), st.sampled_from([".3f", ".4f", ".6f", ".3g", ".6g", ".8g", "single"]))
def test_any_rounded_table_is_read(seed, outcomes, form):
    exact = np.random.default_rng(seed).dirichlet(np.ones(outcomes), (outcomes, 30))
    if form == "single":
        rounded = np.float32(exact) / np.float32(exact).sum(axis=2, keepdims=True)
    else:
        rounded = np.vectorize(lambda chance: float(format(chance, form)))(exact)
    mdp = bm.MDP.from_arrays(rounded, np.ones(outcomes), gamma=0.5)
    assert bm.solve(mdp).start_value == pytest.approx(2)
