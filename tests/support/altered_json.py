"""A hypothesis strategy for damaged JSON."""

import copy
import json
import math

from hypothesis import strategies as st

_ODD = [None, True, -1, 0, 7, 1e308, 10**400, math.nan, math.inf, "", "left", [], [[]], [1, 2], {}, {"x": 1}]


@st.composite
def altered_json(draw, document):
    """The text of `document` with one value replaced or removed, and sometimes cut short."""
    holder = parent = [copy.deepcopy(document)]
    key = 0
    for _ in range(draw(st.integers(0, 6))):
        child = parent[key]
        if not child or not isinstance(child, list | dict):
            break
        parent, key = (
            child,
            draw(st.sampled_from(list(child if isinstance(child, dict) else range(len(child))))),
        )
    if parent is not holder and draw(st.integers(0, 4)) == 0:
        del parent[key]
    else:
        parent[key] = draw(st.sampled_from(_ODD))
    text = json.dumps(holder[0])
    return text[: draw(st.integers(0, len(text)))] if draw(st.integers(0, 9)) == 0 else text
