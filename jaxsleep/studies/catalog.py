"""Learners and adversaries by name."""

import ast
import inspect
import pkgutil
from collections.abc import Callable
from typing import Any, Literal

import jaxsleep
from jaxsleep.game.adversary import Adversary
from jaxsleep.game.errors import InputError, unknown
from jaxsleep.game.learner import Learner

Role = Literal["learner", "adversary"]
BASES: dict[Role, type] = {"learner": Learner, "adversary": Adversary}


def _table(file: str, **options: Any) -> Adversary:
    """Replay a file of results; the other fields are the options of `read_table`."""
    return jaxsleep.read_table(file, **options)


def built_in(role: Role) -> dict[str, Callable[..., Any]]:
    # Only a class's name starts with a capital, and skipping the rest leaves their libraries unloaded.
    public = {name: getattr(jaxsleep, name) for name in jaxsleep.__all__ if name[0].isupper()}  # type: ignore[attr-defined]
    kinds: dict[str, Callable[..., Any]] = {
        name: kind
        for name, kind in public.items()
        if issubclass(kind, BASES[role]) and not inspect.isabstract(kind)
    }
    return kinds if role == "learner" else {**kinds, "Table": _table}


def find(role: Role, name: str) -> Callable[..., Any]:
    """A built-in kind, whatever the case and hyphens, or a user's class named as `package.module:Class`."""
    if ":" in name:
        try:
            kind = pkgutil.resolve_name(name)
        except Exception as error:  # Importing runs the user's code, which may raise anything.
            raise InputError(f"{name!r} cannot be imported: {type(error).__name__}: {error}.") from error
        if not (isinstance(kind, type) and issubclass(kind, BASES[role])):
            raise InputError(f"{name!r} is not a subclass of jaxsleep.{BASES[role].__name__}.")
        return kind
    kinds = built_in(role)
    for known, kind in kinds.items():
        if known.casefold() == name.casefold().replace("-", "").replace("_", ""):
            return kind
    raise unknown(role, name, kinds)


def fields_of(kind: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    fields = dict(inspect.signature(kind).parameters)
    if kind is _table:
        _, *options = inspect.signature(jaxsleep.read_table).parameters.values()
        return {"file": fields["file"], **{option.name: option for option in options}}
    return fields


def build(kind: Callable[..., Any], values: dict[str, Any]) -> Any:
    fields, name = fields_of(kind), "Table" if kind is _table else kind.__name__
    for field in values.keys() - fields.keys():
        raise unknown(f"{name} field", field, fields)
    if missing := [field for field, p in fields.items() if p.default is p.empty and field not in values]:
        raise InputError(f"{name} needs a value for {' and '.join(missing)}.")
    return kind(**values)


def parse_entry(text: str) -> dict[str, Any]:
    """The study entry written as `Kind` or `Kind(field=value, ...)`. The values are parsed, never run.

    >>> parse_entry("HorseRace(num_actions=12, num_awake=(2, 4))")
    {'kind': 'HorseRace', 'num_actions': 12, 'num_awake': (2, 4)}
    """
    kind, bracket, rest = text.partition("(")
    try:
        call = ast.parse(f"call({rest if bracket else ')'}", mode="eval").body
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and not call.args:
            return {"kind": kind.strip(), **{str(k.arg): ast.literal_eval(k.value) for k in call.keywords}}
    except (SyntaxError, ValueError):
        pass
    raise InputError(f"{text!r} cannot be read. Write a name, or named values as in 'HATT(eta=0.5)'.")
