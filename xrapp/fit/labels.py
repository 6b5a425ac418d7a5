"""Matching a model's marker names with the labels in a file or a stream."""

import re
from collections.abc import Sequence

import numpy as np

from xrapp.files import folded
from xrapp.spatial.types import Ints
from xrapp.tracking.trial import label_of

_SPELLINGS = {
    "rbac": "rbak",
    "sacrum": "sacr",
    "vsac": "sacr",
    **{f"{side}asis": f"{side}asi" for side in "lr"},
    **{f"{side}psis": f"{side}psi" for side in "lr"},
    **{f"{side}fra": f"{side}frm" for side in "lr"},
    **{f"{side}{other}": f"{side}knm" for side in "lr" for other in ("knemed", "mkne", "mkn", "knem")},
    **{f"{side}{other}": f"{side}med" for side in "lr" for other in ("mank", "mma", "anm", "ankm")},
}


def match_labels(names: Sequence[str], labels: Sequence[str]) -> Ints:
    """Return for each of a model's marker `names` its index in `labels`, or -1.

    Exact matches come first. Then letter case, punctuation, a `subject:` prefix and the usual other
    spellings are ignored, and last a prefix such as `Anna_`. No label is used twice.
    """
    columns = np.full(len(names), -1, np.int64)
    for key in (str, _bare, _tail):
        free: dict[str, int] = {}
        taken = set(columns.tolist())
        for index, label in enumerate(labels):
            if index not in taken:
                free.setdefault(key(label), index)
        for row in np.flatnonzero(columns < 0).tolist():
            columns[row] = free.pop(key(names[row]), -1)
    return columns


def _bare(label: str) -> str:
    bare = re.sub(r"[\s._]", "", label_of(folded(label)))
    return _SPELLINGS.get(bare, bare)


def _tail(label: str) -> str:
    prefix, _, tail = label_of(label).rpartition("_")
    # In `L_HEE` or `Left_Knee` the first part is a side, not a subject.
    is_subject = (
        len(prefix) > 1 and len(tail) > 1 and not re.search(r"(?i)left|right|(^|[._ ])[lr]($|[._ ])", prefix)
    )
    return _bare(tail if is_subject and not tail.isdigit() else label)
