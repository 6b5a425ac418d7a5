"""One line of `xrapp doctor`'s report, which a driver can give about its device."""

from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    OK = "ok"
    NOTE = "note"
    """It works, with a limit."""
    MISSING = "missing"


class Finding(NamedTuple):
    subject: str
    verdict: Verdict
    text: str
    """What was found and, unless all is well, what to do."""
