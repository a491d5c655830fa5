"""Advice from a log, as text and JSON."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from rich.console import Group, RenderableType

from bellmark.labels import label_text
from bellmark.offline.advice import Advice
from bellmark.views.as_json import attributes, object_pieces
from bellmark.views.formats import counted, label, line, listing, numbers
from bellmark.views.reports import start_name
from bellmark.views.state_tables import shown_states, state_table, value_word


def advice_report(advice: Advice, *, title: str = "Log") -> RenderableType:
    mdp, word = advice.mdp, value_word(advice.mdp)
    sizes = [(advice.steps, "step"), (advice.episodes, "episode"), (len(mdp.states), "state")]
    heading = ", ".join(counted(*size) for size in (*sizes, (len(advice.actions), "action")))
    low, high = advice.interval
    figures = [advice.start_value, low, high, advice.behaviour_value, advice.naive_value]
    precision = min(high - low, max((abs(figure) for figure in figures if np.isfinite(figure)), default=0)) / 50
    estimate, least, most, behaviour, naive = numbers(figures, error=precision)
    needs = (label(mdp.states[state]) for state in advice.ranking[:5])
    facts = [
        f"Start {start_name(mdp)}: the recommended policy's {word} is about {estimate} (95%: {least} to {most}).",
        f"The logged behaviour's {word} is {behaviour}. Solving the counts alone would claim {naive}, luck included.",
        f"More data would help most in: {'; '.join(needs)}",
    ]
    if unknown := advice.unknown_states:
        facts.append(f"Unknown states: {listing(map(label, unknown), len(unknown))}")
    facts += [f"Note: {note}" for note in advice.notes]
    assumptions = [line(text, "dim") for text in ("This assumes:", *(f"- {each}" for each in advice.assumptions))]
    head, blank = line(f"{title}: {heading}, gamma {mdp.gamma:.15g}", "bold"), line("")
    return Group(head, blank, _table(advice, precision), blank, *map(line, facts), blank, *assumptions)


def _table(advice: Advice, precision: float) -> RenderableType:
    states = shown_states(advice.mdp)

    def tried(choices: Any) -> list[str]:
        tries, actions = advice.tries_of(choices), advice.actions
        return [f"{label(actions[choices[at]])} ({tries[at]:,})" if choices[at] >= 0 else "" for at in states]

    def written(values: Any) -> list[str]:
        return [text.replace("nan", "") for text in numbers(values[states].tolist(), 4, precision)]

    idle = np.where(advice.unknown[states], "(unknown)", "(ending)").tolist()
    words = {
        "action (tries)": [text or other for text, other in zip(tried(advice.choices), idle, strict=True)],
        "runner-up (tries)": tried(advice.runners_up),
    }
    sure = ["" if np.isnan(it) else ">99%" if it > 0.99 else f"{it:.0%}" for it in advice.confidence[states]]
    figures = {"ahead by": written(advice.margins), "sure": sure}
    figures[f"counted {value_word(advice.mdp)}"] = written(advice.values)
    return state_table(advice.mdp, states, words, figures)


def advice_json(advice: Advice) -> Iterator[str]:
    mdp, frame = advice.mdp, advice.to_frame().astype(object)
    texts = mdp.states.texts()
    rows = frame.where(frame.notna(), None).drop(columns="state").to_dict("records")
    for row in rows:
        row.update({name: label_text(row[name]) for name in ("action", "runner_up") if row[name] is not None})
    facts = {
        "policy": {label_text(state): label_text(action) for state, action in advice.policy.items()},
        "start": {label_text(state): chance for state, chance in mdp.start.items()},
        **attributes(advice, "start_value", "interval", "behaviour_value", "naive_value"),
        "states": dict(zip(texts, rows, strict=True)),
        "more_data": [texts[state] for state in advice.ranking],
        "unknown_states": list(map(label_text, advice.unknown_states)),
        **attributes(mdp, "gamma", "costs"),
        **attributes(advice, "steps", "episodes", "assumptions", "notes"),
    }
    return object_pieces(facts)
