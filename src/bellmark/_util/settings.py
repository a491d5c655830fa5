"""The base of all settings: frozen, checked, and refusing names that it does not know."""

import re
from collections.abc import Mapping
from inspect import Parameter, Signature
from textwrap import indent
from typing import TYPE_CHECKING, Any, Self, dataclass_transform

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError

from bellmark._util.calls import is_problem
from bellmark.errors import BellmarkError, suggestion

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)

_OF_THE_RUN = {"gamma": "gamma", "seed": "rng", "rng": "rng", "steps": "steps", "episodes": "episodes"}


class _UnwrappedSignature(Signature):
    """help() would give each setting a line here, though the docstring below already lists them."""

    def format(self, *, max_width: int | None = None, quote_annotation_strings: bool = True) -> str:
        return super().format(quote_annotation_strings=quote_annotation_strings)


class _Signed(ModelMetaclass):
    """Shows the settings to help() and to notebooks. Pydantic would only once a first instance had been made."""

    def __new__(cls, name: str, *parts: Any, **options: Any) -> Any:
        try:
            return super().__new__(cls, name, *parts, **options)
        except PydanticUserError as error:
            if error.code not in ("model-field-missing-annotation", "model-field-overridden"):
                raise
            found = re.search(r"[`'](\w+)", error.message)
            setting = found[1] if found else "name"
            raise BellmarkError(f"{name}.{setting} needs a type to be a setting, as in {setting}: float = …") from None

    def __dir__(cls: Any) -> list[str]:
        """What help() lists: not the methods of pydantic, nor those that only the engines call."""
        return [name for name in super().__dir__() if name in ("replace", "target")]

    @property
    def __signature__(cls: Any) -> Signature:
        return _UnwrappedSignature(cls.parameters())

    @__signature__.setter
    def __signature__(cls, _: object) -> None:
        pass


@dataclass_transform(kw_only_default=True, field_specifiers=(Field,))
class Settings(BaseModel, metaclass=_Signed):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=False, defer_build=True
    )

    def __init_subclass__(cls, kw_only: bool = True) -> None:
        """`kw_only=False` tells type checkers that these settings are meant to be given in order."""
        super().__init_subclass__()

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        """Write the settings into a public class's help, which would not show them otherwise."""
        if section := re.search(r"^( *)(References|Examples)\n *---", text := cls.__doc__ or "", re.MULTILINE):
            listed = "".join(f"{each.name}\n    {cls.description(each.name)}\n" for each in cls.parameters())
            listed = indent(f"Parameters\n----------\n{listed}\n", section[1])
            cls.__doc__ = text[: section.start()] + listed + text[section.start() :]

    @classmethod
    def description(cls, setting: str) -> str:
        """A subclass that changes only a setting's default keeps its description."""
        fields = (getattr(base, "model_fields", {}).get(setting) for base in cls.__mro__)
        return next((field.description for field in fields if field and field.description), "")

    def __init__(self, /, *values: Any, **named: Any) -> None:
        """Values without names fill the settings in order."""
        kind, fields = type(self).__name__, type(self).model_fields
        if any(map(is_problem, values)):
            raise BellmarkError(f"{kind} holds only settings. Give the problem to bm.learn(problem, agent).")
        if len(values) > len(fields):
            raise BellmarkError(f"{kind} takes at most {len(fields)} setting(s): {', '.join(fields)}.")
        placed = dict(zip(fields, values, strict=False))
        if twice := placed.keys() & named.keys():
            raise BellmarkError(f"{kind} was given {min(twice)} twice. Give each setting once, by name.")
        given = {name: it.item() if isinstance(it, np.generic) else it for name, it in (placed | named).items()}
        try:
            super().__init__(**given)
        except ValidationError as error:
            # A name that is unknown may be why another is missing.
            raise BellmarkError(self._message(min(error.errors(), key=lambda it: it["type"] == "missing"))) from None

    @classmethod
    def parameters(cls) -> list[Parameter]:
        """What the class can be called with."""
        parameters: list[Parameter] = []
        kind: Any = Parameter.POSITIONAL_OR_KEYWORD
        for name, field in cls.model_fields.items():
            if field.is_required() and parameters and parameters[-1].default is not Parameter.empty:
                kind = Parameter.KEYWORD_ONLY  # Python allows it no other place
            parameters.append(Parameter(name, kind, default=Parameter.empty if field.is_required() else field.default))
        return parameters

    @classmethod
    def _message(cls, fault: Mapping[str, Any]) -> str:
        kind, name, cause = cls.__name__, next(iter(fault["loc"]), ""), fault.get("ctx", {}).get("error")
        if fault["type"] == "extra_forbidden":
            remedy = suggestion(name, (each.name for each in cls.parameters()))
            if name in _OF_THE_RUN and "learning_rate" in cls.model_fields:
                remedy = f"Give {_OF_THE_RUN[name]}= to bm.learn."
            return f"{kind} has no setting {name!r}. {remedy}"
        if fault["type"] == "missing":
            return f"{kind} needs the setting {name!r}."
        if isinstance(cause, BellmarkError):
            return str(cause)
        return f"{kind}: {name} is {fault['input']!r:.60}. {fault['msg'].replace('Input', 'It')}."

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise BellmarkError(f"Settings do not change. Make a copy with .replace({name}=…).")
        super().__setattr__(name, value)

    def replace(self, /, **changes: Any) -> Self:
        """The same settings with some changed."""
        return type(self)(**{name: getattr(self, name) for name in self.model_fields_set} | changes)


def setting_text(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
