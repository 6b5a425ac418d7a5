"""An Identification: where each marker was found to sit, in words, as a name map, and as a model."""

import json
import textwrap
from dataclasses import dataclass
from pathlib import Path

from xrapp.errors import XrappError
from xrapp.files import whole_file
from xrapp.fit.identify.sites import INDEX, Site
from xrapp.fit.marker_sets import MARKER_SETS, NO_BASE, UNUSED
from xrapp.fit.model import Model


@dataclass(frozen=True, eq=False)
class Identification:
    """What one subject's markers were found to be."""

    model: Model
    """The uncalibrated humanoid with the markers to use, under their labels once `trades` are undone."""
    sites: dict[str, Site | None]
    """For each label its site, or None off the body. Traded labels have the sites that their names mean."""
    trades: tuple[tuple[str, str], ...] = ()
    """The pairs of markers that have each other's labels throughout."""
    surprises: tuple[str, ...] = ()
    """The labels that name another site than their marker's."""
    doubts: tuple[str, ...] = ()
    """Whole sentences, each about a joint or a measure that may be wrong."""
    base: str = NO_BASE
    """The built-in set whose habits apply to the labels that it knows, if any."""
    left_out: tuple[str, ...] = ()
    """The labels that must not join the body however they move: computed centres, and a map's unused."""

    def describe(self) -> list[str]:
        """Return lines that say where the markers sit. A built-in set that is as it should be needs none."""
        lines = []
        if self.model.name not in MARKER_SETS:
            used = set(self.model.marker_names)
            by_segment: dict[str, list[str]] = {}
            for label, site in self._in_order():
                if label in used:
                    is_plain = not site.is_landmark or label == site.name
                    by_segment.setdefault(site.segment, []).append(label + f" ({site.name})" * (not is_plain))
            lines += [f"{segment}: {', '.join(labels)}" for segment, labels in by_segment.items()]
        if self.surprises:
            places = ((label, self.sites[label]) for label in self.surprises)
            listed = (f"{label} ({site.words if site else 'off the body'})" for label, site in places)
            lines.append(f"Not where their names say: {', '.join(listed)}")
        return [part for line in lines for part in textwrap.wrap(line, 106, subsequent_indent="  ")]

    def name_map(self) -> str:
        """Return the text of a name map that holds every marker to its site."""
        regions: dict[str, list[str]] = {}
        lines = ["# An xrapp name map. Correct it, and pass it as --model.", f'base = "{self.base}"', ""]
        lines.append("[names]")
        for label, site in self._in_order():
            if site.is_landmark:
                lines.append(f"{site.name} = {_quoted(label)}".ljust(31) + f" # {site.words}")
            else:
                regions.setdefault(site.name, []).append(label)
        regions[UNUSED] = [label for label, site in self.sites.items() if site is None]
        lines += [
            f"{name} = [{', '.join(map(_quoted, labels))}]" for name, labels in regions.items() if labels
        ]
        return "\n".join(lines) + "\n"

    def save(self, path: Path) -> None:
        with whole_file(path) as partial:
            partial.write_text(self.name_map(), encoding="utf-8", errors="replace")

    def _in_order(self) -> list[tuple[str, Site]]:
        placed = [(label, site) for label, site in self.sites.items() if site is not None]
        return sorted(placed, key=lambda each: (each[1].side, INDEX[each[1].name]))


class UnknownMarkerSet(XrappError):
    """The markers' sites are not sure enough to fit with. The message ends with the best guess."""

    def __init__(self, source: str, reason: str, proposal: Identification | None = None) -> None:
        self.summary = f"xrapp cannot be sure where the markers of {source} sit: {reason}"
        self.proposal = proposal
        """The best guess, if anything looked like a body."""
        self._arguments = source, reason, proposal
        text = proposal.name_map() if proposal else '[names]\nLASI = "your label"\nleftThigh = ["a", "b"]\n'
        super().__init__(
            f"{self.summary}\nCorrect this name map, save it as names.toml, and pass --model names.toml.\n\n"
            + textwrap.indent(text[text.index("[names]") :].rstrip(), "  ")
        )

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A stage calibrates in another process, which hands its errors back."""
        return type(self), self._arguments


def _quoted(label: str) -> str:
    return json.dumps(label, ensure_ascii=False).replace("\x7f", "\\u007f")
