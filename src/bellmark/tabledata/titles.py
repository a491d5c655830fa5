"""The titles that columns go by, in models, policies and logs alike."""

import re

ENDINGS = ("terminated", "done", "terminal", "continues")
CALENDAR = ("year", "quarter", "month", "week", "day", "hour")

# From D4RL, RLDS, Minari, Stable-Baselines3, d3rlpy, RLlib, Tianshou, POMDPs.jl, CRAAM and the textbooks.
ALIASES = {
    name: titles.split()
    for name, titles in {
        "state": "states currentstate fromstate statefrom idstatefrom observation observations obs stateid s st",
        "action": "actions idaction act acts actionid a at",
        "next_state": "nextstates tostate stateto idstateto newstate statenext stateprime successor nextobservation "
        "nextobservations nextobs newobs obsnext observationnext nextstateid sprime sp snext nexts st1",
        "probability": "probabilities prob probs transitionprobability p",
        "reward": "rewards rew rews r rt rt1",
        "cost": "costs",
        "terminated": "terminations termination terminateds isterminated terminate terminates",
        "terminal": "terminals isterminal",
        "done": "dones isdone episodeterminals d",
        "truncated": "truncations truncation truncateds istruncated timeout timeouts timelimittruncated",
        "is_first": "episodestart episodestarts",
        "episode": "episodes episodeid episodeindex episodeidx episodenumber episodeno epsid ep trajectory "
        "trajectoryid trajid",
        "date": "timestamp datetime dated time period " + " ".join(CALENDAR),
        "step": "timestep stepindex stepidx stepid stepnumber stepno t",
    }.items()
}
"""Each name's other titles, in letters and digits alone, with the likeliest first."""

_ENDING = re.compile(
    r"\b(absor[bp]\w*|terminal\w*|terminat\w*|truncat\w*|censor\w*|timeouts?|timed out|dones?|end(s|ed|ing)?|final"
    r"|finish(ed)?|(game|episode|is) ?over|over$|last( step| row)?$|eoe)\b"
)
_EVENT = re.compile(
    r"\b(dead|died|death|alive|fail(ed|ure)?|churn(ed)?|stop(ped)?|exit(ed)?|complete(d)?|goal|success|masks?)\b"
    r"|^(d|terms?|discounts?|cont|continu(e|ed|ing|ation)|ongoing|non ?terminals?|notdones?)$"
)
_GOING_ON = re.compile(r"\b(not|non|notdones?|nonterminals?|alive|masks?|discounts?|cont|continu\w+|ongoing)\b")
_UNIT = re.compile(
    r"(.* )?(id|uu?id|guid|identifier|tag|serial|plate|registration)|id .*"
    r"|(unit|machine|asset|device|equipment|engine|pump|turbine|bus|truck|vehicle|car|serial"
    r"|patient|icustay|subject|participant|person|customer|client|user|account|player|agent|env|worker|store|sku"
    r"|student|employee|household|firm|animal|robot|vin|case|run|trial|session|game|match|rollout|traj|trajectory"
    r"|aircraft|(air)?plane|tail|ship|vessel|train|locomotive|wagon|van|taxi|bike|drone|driver|crane|elevator|motor"
    r"|compressor|generator|transformer|battery|sensor|meter|server|host|bridge|pipe|well|building|site|plant|shop"
    r"|item|product|company|borrower|loan|member|subscriber|individual|respondent|pupil|cow|mouse|rat|entity"
    r"|episode|seed) ?(id|no|nr|num|number|name|code|key|index|idx|ref|label)?"
)
_NO_UNIT = re.compile(r"\b(row|step|time|timestep|period|day|week|month|year|state|obs|observation|action)\b")


def words(text: str) -> list[str]:
    """Split at anything but letters and digits, and within camelCase."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))


def is_inverted(title: str) -> bool:
    """Whether a column that resembles `terminated` would be 0 at the endings, as `not_done` is."""
    return bool(_GOING_ON.search(" ".join(words(title)).casefold()))


def resembles(title: str, *, marked: bool) -> str | None:
    """`terminated` or `episode`, if the title suggests that a column which is not read has that role.

    An event, such as a failure, suggests an ending only in a table whose endings are not `marked` otherwise.
    """
    text = " ".join(words(title)).casefold()
    if _UNIT.fullmatch(text) and not _NO_UNIT.search(text):
        return "episode"
    return "terminated" if _ENDING.search(text) or (_EVENT.search(text) and not marked) else None
