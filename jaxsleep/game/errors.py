"""The errors that jaxsleep raises on purpose. Each names its cause and a fix."""

import difflib
from collections.abc import Iterable


class JaxsleepError(Exception):
    """The base of every error below."""


class InputError(JaxsleepError, ValueError):
    """A value, table or file cannot be used."""


class MismatchError(InputError):
    """A learner or comparator does not fit the adversary's game."""


class TooLargeError(InputError):
    """A request is past a stated limit or the machine's memory."""


class ContractError(JaxsleepError, RuntimeError):
    """A learner or adversary broke the rules of the game."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest ones that are."""
    by_folded = {option.casefold(): option for option in known}
    nearest = [by_folded[match] for match in difflib.get_close_matches(name.casefold(), by_folded)]
    if nearest:
        return InputError(f"There is no {what} {name!r}. Did you mean {' or '.join(map(repr, nearest))}?")
    options = ", ".join(map(repr, by_folded.values())) or "none"
    return InputError(f"There is no {what} {name!r}. The choices are: {options}.")
