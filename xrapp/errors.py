"""What xrapp raises and warns when the user, not the program, must act."""

import difflib
import warnings
from collections.abc import Iterable


class XrappError(Exception):
    """A mistake that the user can mend. The message names the cause and the remedy."""


class XrappWarning(UserWarning):
    """Something that the user should know, though the work goes on."""


def warn(message: str) -> None:
    """Tell the user about a fault that does not stop the work."""
    warnings.warn(message, XrappWarning, stacklevel=2)


def suggest(name: str, valid: Iterable[str]) -> str:
    """Return a sentence that offers the valid name nearest to `name`, and lists the valid ones."""
    names = {each.casefold(): each for each in valid}
    if not names:
        return "There are none."
    listed = ", ".join(list(names.values())[:20]) + (", ..." if len(names) > 20 else "")
    nearest = difflib.get_close_matches(name.casefold(), names, n=1, cutoff=0.5)
    guess = f"Did you mean {names[nearest[0]]!r}? " if nearest else ""
    return f"{guess}Valid names: {listed}."
