"""The panel that shows what the motion matcher wants, what it found and why, and that sets its weights."""

from collections import deque
from collections.abc import Callable

import numpy as np
from imgui_bundle import imgui

from xrapp.motion.inspection import Inspection
from xrapp.motion.matcher import STAY
from xrapp.render.overlay import BLUE, ORANGE, Overlay
from xrapp.render.panels import dim_text, facts
from xrapp.spatial.types import Floats, Vec3
from xrapp.tracking.frame import Command

_SAMPLES, _SAMPLE_SECONDS = 150, 1 / 30
_HEAVIEST = 5.0


class MatcherPanel:
    def __init__(self, send: Callable[[Command], None]) -> None:
        self._send = send
        self._now: Inspection | None = None
        self._costs: deque[dict[str, float]] = deque([{}] * _SAMPLES, maxlen=_SAMPLES)
        self._sampled = -np.inf
        self._first_weights: dict[str, float] = {}

    def observe(self, time: float, inspection: Inspection | None, overlay: Overlay) -> None:
        """Note the matcher's state, and add its paths to `overlay`."""
        self._now = inspection
        if inspection is None:
            return
        self._first_weights = {**inspection.weights, **self._first_weights}
        due = int(min((time - self._sampled) / _SAMPLE_SECONDS + 0.01, _SAMPLES))
        if due:
            self._costs.extend([inspection.costs] * due)
            self._sampled = time
        draw_path(overlay, inspection.matched, BLUE, 0.005, width=0.026)
        draw_path(overlay, inspection.wanted, ORANGE, 0.03)

    def draw(self) -> None:
        now = self._now
        if now is None:
            dim_text("No body is being matched.")
            return
        imgui.text_colored((*ORANGE, 1.0), "wanted path")
        imgui.same_line()
        imgui.text_colored((*BLUE, 1.0), "matched path")
        facts([("clip", now.clip), ("at", f"{now.seconds:.2f} s, rate {now.rate:.2f}")], 3.0)
        imgui.separator_text(f"Weight, and cost over {_SAMPLES * _SAMPLE_SECONDS:.0f} s")
        history = {
            name: np.array([each.get(name, 0.0) for each in self._costs], np.float32) for name in now.costs
        }
        # One scale for all, so that the feature that decides stands out.
        top = max([0.1, *(float(values.max()) for values in history.values())])
        width = imgui.get_content_region_avail().x
        for name, weight in now.weights.items():
            if name in history or name == STAY:
                self._slider(name, weight, width * 0.6)
            if name in history:
                imgui.same_line()
                imgui.plot_lines(
                    f"##{name} cost", history[name], 0, f"{now.costs[name]:.2f}", 0.0, top, (-1, 0)
                )
        if imgui.button("Reset weights"):
            self._send(Command.of("weights", weights=self._first_weights))

    def _slider(self, name: str, weight: float, width: float) -> None:
        most = 1.0 if name == STAY else max(_HEAVIEST, self._first_weights[name])
        imgui.set_next_item_width(width)
        caption = name.replace("_", " ").replace("%", "%%") + " %.2f"
        changed, weight = imgui.slider_float(f"##{name}", weight, 0.0, most, caption)
        if changed:
            self._send(Command.of("weights", weights={name: round(weight, 2)}))


def draw_path(overlay: Overlay, path: Floats, colour: Vec3, height: float, width: float = 0.012) -> None:
    """Add a path (N, 3) of x, z and heading, `height` above the floor."""
    points = np.stack([path[:, 0], np.full(len(path), height), path[:, 1]], axis=1)
    ahead = np.stack([-np.sin(path[:, 2]), np.zeros(len(path)), -np.cos(path[:, 2])], axis=1)
    overlay.path(points, colour, width)
    overlay.points(points, colour, 0.04 + width)
    overlay.arrows(points, ahead * 0.2, colour, width * 0.8)
