"""Moving a fit's joint parameters and solving again, in the viewer. Nothing is written to a file."""

import math
from dataclasses import replace

import numpy as np
from imgui_bundle import imgui

from xrapp.fit.files import FitOptions, Fitted
from xrapp.fit.fitting import observed_markers
from xrapp.fit.solver import Solver
from xrapp.render.panels import dim_text
from xrapp.spatial.types import Floats

MOST_ITERATIONS = 100
_PIECE = 4096
_REACH_METRES = 1.0


class FitEditor:
    """`fit` is a copy of the first fit, whose frames the user changes."""

    def __init__(self, fitted: Fitted, options: FitOptions) -> None:
        self._first = fitted.fit
        self.observed = observed_markers(self._first.model, fitted.trial)
        self._solver = Solver(self._first.model, options.limits, options.plain)
        self._solver.warm_up()
        sizes = [segment.joint.size for segment in self._first.model.segments]
        self._starts = [0, *(3 + np.cumsum(sizes)).tolist()]
        """Where each segment's parameters begin. The root's include its position."""
        self.segment, self.iterations, self.follows = 0, 10, False
        self.restore()

    def restore(self) -> None:
        """Undo every change."""
        changing = ("parameters", "positions", "rotations", "markers", "residuals")
        self.fit = replace(self._first, **{name: getattr(self._first, name).copy() for name in changing})

    def move(self, frame: int, parameter: int, value: float) -> None:
        """Set one parameter of one frame."""
        pose = self.fit.parameters[frame].copy()
        pose[parameter] = value
        self._store(frame, pose[None])

    def refit(self, frame: int, to_end: bool = False) -> None:
        """Take `iterations` steps from a frame's pose. With `to_end`, go on through the later frames."""
        self._solver.parameters = self.fit.parameters[frame].copy()
        stop = len(self.fit) if to_end else frame + 1
        for first in range(frame, stop, _PIECE):
            markers = self.observed[first : min(first + _PIECE, stop)]
            self._store(first, self._solver.follow(markers, self.iterations)[0])

    def find_pose(self, frame: int) -> None:
        """Search for a frame's pose with no start."""
        if np.isfinite(self.observed[frame, :, 0]).sum() >= 3:
            self._solver.find_pose(self.observed[frame])
            self._store(frame, self._solver.parameters[None])

    def widgets(self, frame: int) -> bool:
        """Draw the controls for one frame, and return whether the user is working them."""
        imgui.separator_text("Fit")
        imgui.set_next_item_width(9 * imgui.get_font_size())
        clamped = imgui.SliderFlags_.always_clamp
        _, self.iterations = imgui.slider_int(
            "iterations", self.iterations, 1, MOST_ITERATIONS, flags=clamped
        )
        actions = {
            "Refit": lambda: self.refit(frame),
            "To the end": lambda: self.refit(frame, to_end=True),
            "Afresh": lambda: self.find_pose(frame),
            "Undo all": self.restore,
        }
        is_working = False
        for index, (label, action) in enumerate(actions.items()):
            if index:
                imgui.same_line()
            if imgui.button(label):
                action()
                is_working = True
        self.follows = imgui.checkbox("refit when a slider is let go", self.follows)[1]
        imgui.set_next_item_width(-1)
        names = [name.replace("##", "# #") for name in self.fit.segment_names]
        self.segment = imgui.combo("##segment", self.segment, names, 14)[1]
        parameters = range(self._starts[self.segment], self._starts[self.segment + 1])
        if not parameters:
            dim_text("This segment is fixed to its parent.")
        for parameter in parameters:
            is_working |= self._slider(frame, parameter)
        return is_working

    def _slider(self, frame: int, parameter: int) -> bool:
        model, value = self.fit.model, float(self.fit.parameters[frame, parameter])
        name = model.parameter_names[parameter]
        if parameter < 3:
            middle = float(self._first.parameters[frame, parameter])
            scale, low, high, layout = 1.0, middle - _REACH_METRES, middle + _REACH_METRES, "%.3f m"
        elif name in model.angle_names:
            scale, low, high, layout = math.degrees(1), -180.0, 180.0, "%.1f°"
        else:  # A part of a quaternion, a matrix, or an axis and its angle.
            scale, low, high, layout = 1.0, -math.pi, math.pi, "%.3f"
        label = name.removeprefix(f"{model.segment_names[self.segment]}.").replace("##", "# #")
        imgui.set_next_item_width(13 * imgui.get_font_size())
        changed, shown = imgui.slider_float(f"{label}##{parameter}", value * scale, low, high, layout)
        if changed and abs(shown) < 1e4:
            self.move(frame, parameter, shown / scale)
        if self.follows and imgui.is_item_deactivated_after_edit():
            self.refit(frame)
        return bool(imgui.is_item_active())

    def _store(self, first: int, poses: Floats) -> None:
        rows, fit = slice(first, first + len(poses)), self.fit
        frames, _, points = self._solver.motion(poses)
        fit.parameters[rows], fit.positions[rows], fit.rotations[rows] = (
            poses,
            frames[..., :3],
            frames[..., 3:],
        )
        fit.markers[rows] = points[:, : len(fit.marker_names)]
        fit.residuals[rows] = np.linalg.norm(fit.markers[rows] - self.observed[rows], axis=2)
