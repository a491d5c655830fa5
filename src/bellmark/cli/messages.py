"""The library's refusals in the words of the command line."""

import re
from collections.abc import Collection

# What is quoted is the user's own text, and a call of the library is meant for Python.
_AS_IT_IS = r"(?<!\w)'[^']*'|\bbm\.[\w.]+\([^)]*\)"


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def in_flags(message: str, names: Collection[str], typed: Collection[str]) -> str:
    """`message` with a flag for each Python keyword among `names`. `typed` are those that the user gave.

    Many keywords are also plain words, so a word counts only where it stands as a keyword does: before `=`, after
    "Give" or "Leave out", or opening a sentence about what was typed.
    """
    if not names or re.match(r"[^:]*\.toml: ", message):  # a study file has the keywords themselves
        return message
    name = rf"(?<![\w./\\-])(?:{'|'.join(names)})(?![\w/\\-]|\.\w)"
    several = rf"{name}(?:(?:, | and | or ){name})*(?!=)"
    pattern = (
        rf"{_AS_IT_IS}|{name} \((?P<flag>--[\w-]+)\)|(?P<leading>--[\w-]+) \({name}=\)"
        rf"|(?P<assigned>{name})=(?P<value>[\w.]*\w)?"
        rf"|(?:(?<=Give )|(?<=Leave out ))(?P<remedy>{several})|(?:^|(?<=: ))(?P<subject>{several})|(?P<word>{name})"
    )

    def worded(match: re.Match[str]) -> str:
        if flag := match["flag"] or match["leading"]:
            return flag
        if match["assigned"]:
            value = "RUN" if match["value"] == "run" else match["value"] or ""
            return f"{flag_of(match['assigned'])} {value}".rstrip()
        if not (match["remedy"] or match["subject"] or match["word"]):
            return match[0]

        def word(found: re.Match[str]) -> str:
            is_keyword = match["remedy"] or "_" in found[0] or (match["subject"] and found[0] in typed)
            return flag_of(found[0]) if is_keyword else found[0]

        return re.sub(name, word, match[0])

    return re.sub(pattern, worded, message)
