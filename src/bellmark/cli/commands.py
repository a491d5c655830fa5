"""From a function to a command: groups of flags that are written once, help in sections, and refusals in flags."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any, get_args, get_type_hints

from typer.core import TyperCommand

from bellmark.cli.messages import flag_of, in_flags
from bellmark.errors import BellmarkError, nearest


@dataclass(frozen=True)
class Flag:
    annotation: Any
    default: Any
    heading: str

    def parameter(self, name: str) -> Parameter:
        kind, option = get_args(self.annotation)
        option = copy(option)
        option.rich_help_panel = self.heading
        return Parameter(name, Parameter.KEYWORD_ONLY, default=self.default, annotation=Annotated[kind, option])


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """`command` as Typer has to see it.

    A parameter that is a dataclass becomes a flag for each of its fields, and `**` becomes the agents' flags.
    """
    parameters: list[Parameter] = []
    groups: dict[str, tuple[Any, list[str]]] = {}
    agent_names: list[str] = []
    for each in signature(command, eval_str=True).parameters.values():
        group: Any = each.annotation
        if each.kind == each.VAR_KEYWORD:
            from bellmark.cli.agent_options import agent_flags

            flags = agent_flags()
            agent_names = list(flags)
        elif is_dataclass(each.annotation):
            hints = get_type_hints(group, include_extras=True)
            flags = {field.name: Flag(hints[field.name], field.default, group.heading) for field in fields(group)}
            groups[each.name] = group, list(flags)
        else:
            parameters.append(each)
            continue
        parameters += [flag.parameter(name) for name, flag in flags.items()]

    @wraps(command, assigned=("__name__", "__doc__"))
    def call(**given: Any) -> None:
        made = {name: group(**{it: given.pop(it) for it in members}) for name, (group, members) in groups.items()}
        command(**made, **{name: it for name, it in given.items() if it is not None or name not in agent_names})

    call.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {}
    return call


class Command(TyperCommand):
    @property
    def names(self) -> list[str]:
        """The flags, as Python would name them."""
        return [flag[2:].replace("-", "_") for each in self.params for flag in each.opts if flag.startswith("--")]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            # Typer does not export the class of an unknown option. It would not know that --alpha is --learning-rate.
            if hasattr(error, "possibilities") and hasattr(error, "option_name"):
                close = nearest(error.option_name.lstrip("-").replace("-", "_"), self.names)
                error.possibilities = [flag_of(close)] if close else []
            raise

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BellmarkError as error:
            typed = [argument[2:].partition("=")[0].replace("-", "_") for argument in ctx.obj if argument[:2] == "--"]
            raise BellmarkError(in_flags(str(error), self.names, typed)) from None

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(str(each.metavar) for each in self.params if each.param_type_name == "argument"), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Each group under its heading. A default is told in words, in the help itself."""
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        each: Any
        for each in self.get_params(ctx):
            if each.param_type_name == "argument":
                sections["Arguments"].append((each.metavar.strip("[]"), each.help))
            else:
                heading = getattr(each, "rich_help_panel", None) or "Options"
                sections.setdefault(heading, []).append((each.get_help_record(ctx)[0], each.help or ""))
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows, col_max=26)
