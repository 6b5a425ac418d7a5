"""The slow side of a stage: calibration, alignment and their files. Results reach the World as commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from xrapp.app.settings import RunSettings

if TYPE_CHECKING:
    from xrapp.app.stage.driver import StageDriver

_WITHOUT_MARKERS = ("simulator", "openxr")
_FILES_WITHOUT_MARKERS = (".json", ".jsonl")


def stage_driver(
    settings: RunSettings, inputs: Sequence[tuple[str, str]], has_drivers: bool = False
) -> "StageDriver | None":
    """Return the driver that goes after all `inputs`, or None if no markers can come."""
    sources = [
        (name, argument)
        for name, argument in inputs
        if name not in _WITHOUT_MARKERS and Path(argument).suffix.casefold() not in _FILES_WITHOUT_MARKERS
    ]
    if not sources and not has_drivers:
        return None
    from xrapp.app.stage.driver import StageDriver

    return StageDriver(settings, sources)
