"""Marker trials: the markers, the fitted skeleton and its residuals, or the markers alone."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from imgui_bundle import imgui

from xrapp.errors import XrappError, warn
from xrapp.fit.files import FitOptions, find_people, fit_subject
from xrapp.fit.result import Fit
from xrapp.formats.markers.files import TRIAL_SUFFIXES
from xrapp.formats.npz import kind_of, read_npz
from xrapp.progress import progress
from xrapp.render import overlay as colours
from xrapp.render.overlay import Overlay
from xrapp.rig.body import Body
from xrapp.spatial import quat
from xrapp.tools.fit.outputs import frame_errors
from xrapp.tools.view.fit_editor import FitEditor
from xrapp.tools.view.subject import Lane, Subject, as_state
from xrapp.tracking.person import Person
from xrapp.tracking.trial import label_of
from xrapp.world.shapes import Label
from xrapp.world.state import State

FILES = f"marker trials ({', '.join(TRIAL_SUFFIXES)}, .npz)"

POOR_METRES = 0.02
"""A residual this long is drawn red."""
_MAGNIFIED = 5
_TRAIL_SECONDS = 0.4
_MAGNIFY = f"residuals x {_MAGNIFIED}"


def open_subject(path: Path, options: FitOptions | None = None) -> Subject | None:
    if path.suffix.casefold() == ".npz":
        arrays = read_npz(path)
        if kind_of(arrays) != "arrays" or not {"markers/positions", "markers/unlabelled"} & set(arrays):
            return None
    elif path.suffix.casefold() not in TRIAL_SUFFIXES:
        return None
    return Trials(path, options or FitOptions())


class Trials(Subject):
    """Every marker of the file is shown. Its parts are its people, of whom one is fitted at a time."""

    layers = ("skeleton", "residuals", _MAGNIFY, "labels", "trails", "model outputs")
    unticked = (_MAGNIFY, "labels", "trails", "model outputs")

    def __init__(self, path: Path, options: FitOptions) -> None:
        self._trial, self._options = options.read(path), replace(options, model=options.load_model())
        self.parts = find_people(self._trial, self._options)
        self.frame_seconds = 1 / self._trial.rate
        self.duration = (len(self._trial) - 1) * self.frame_seconds
        self._editors: dict[int, FitEditor | None] = {}
        self._frame, self.has_body = 0, False
        self._outputs = [v for name, v in self._trial.outputs.items() if name not in self._trial.output_units]

    def select(self, part: int) -> None:
        if part not in self._editors:
            try:
                with progress(f"Fitting {self._trial.name}"):
                    fitted = fit_subject(self._trial, self.parts[part], self._options)
                    self._editors[part] = FitEditor(fitted, self._options)
            except XrappError as error:
                self._editors[part] = None
                warn(f"Showing the markers alone. {error}")
        self.editor = self._editors[part]
        self._draw_lanes()

    def state(self, time: float) -> State:
        frame = self._frame = self._frame_at(time)
        figure: Body | Person = Person("me")
        if self.editor is not None and self.has_body:
            fit = self.editor.fit
            figure = Body(np.hstack([fit.positions[frame], fit.rotations[frame]]), fit.model.offsets)
        return replace(as_state(figure, time), markers=self._trial.marker_frame(frame))

    def overlay(self, time: float, layers: set[str]) -> Overlay:
        overlay, frame, trial = Overlay(), self._frame_at(time), self._trial
        if "labels" in layers:
            for name, (x, y, z) in zip(trial.names, trial.positions[frame].tolist()):
                overlay.labels += [Label(label_of(name)[:40], (x, y + 0.03, z), 0.035)] * (x == x)
        if "trails" in layers:
            past = trial.positions[max(frame - round(_TRAIL_SECONDS * trial.rate), 0) : frame + 1]
            overlay.lines(past[:-1], past[1:], colours.WHITE, 0.003)
        if "model outputs" in layers:
            overlay.points([values[frame] for values in self._outputs], (0.8, 0.45, 1.0), 0.016)
        if self.editor is not None and "skeleton" in layers:
            _draw_skeleton(overlay, self.editor.fit, frame, self.editor.segment)
        if self.editor is not None and {"residuals", _MAGNIFY} & layers:
            fit, seen = self.editor.fit, self.editor.observed[frame]
            modelled, poor = fit.markers[frame], (fit.residuals[frame] / POOR_METRES).clip(0, 1)[:, None]
            tips = modelled + (seen - modelled) * (_MAGNIFIED if _MAGNIFY in layers else 1)
            colour = np.array(colours.GREEN) * (1 - poor) + np.array(colours.RED) * poor
            overlay.lines(modelled, tips, colour, 0.008)
            overlay.points(modelled, colour, 0.014)
            overlay.points(seen, colour, 0.036)  # A ring round the marker's own white dot.
            overlay.points(modelled[fit.bridged[frame]], colours.YELLOW, 0.028)
        return overlay

    def facts(self, time: float) -> list[tuple[str, object]]:
        frame, trial = self._frame_at(time), self._trial
        seen, loose = (np.isfinite(each[frame, :, 0]).sum() for each in (trial.positions, trial.unlabelled))
        facts: list[tuple[str, object]] = [
            ("frame", f"{frame} of {len(trial)} at {trial.rate:g} Hz"),
            ("markers", f"{seen} of {len(trial.names)}" + (f", {loose} unlabelled" if loose else "")),
            ("stored in", f"{trial.stored_units}, {trial.stored_up} up"),
        ]
        if self.editor is None:
            return [*facts, ("model", "none fits: give --model")]
        fit, error, worst = self.editor.fit, "no marker is seen", "none"
        residuals = fit.residuals[frame] * 1000
        if np.isfinite(residuals).any():
            error = f"{np.sqrt(np.nanmean(residuals**2)):.1f} mm (trial {self._rms * 1000:.1f})"
            worst = f"{fit.marker_names[np.nanargmax(residuals)]}, {np.nanmax(residuals):.1f} mm"
        return [*facts, ("model", fit.model.name), ("RMS", error), ("worst", worst)]

    def widgets(self) -> None:
        if self.editor is None:
            return
        if self.editor.fit.model.is_humanoid:
            self.has_body = imgui.checkbox("body", self.has_body)[1]
        was_editing, self.is_editing = self.is_editing, self.editor.widgets(self._frame)
        if was_editing and not self.is_editing:
            self._draw_lanes()

    def _frame_at(self, time: float) -> int:
        return min(round(time * self._trial.rate), len(self._trial) - 1)

    def _draw_lanes(self) -> None:
        rate = self._trial.rate
        if self.editor is None:
            missing = np.isnan(self._trial.positions[..., 0])
            self.lanes = [
                Lane.where("gaps", missing[:, ~missing.all(axis=0)].any(axis=1), rate, colours.YELLOW)
            ]
            return
        fit = self.editor.fit
        self._rms = fit.rms
        self.lanes = [
            Lane.where("bridged", fit.bridged.any(axis=1), rate, colours.YELLOW),
            Lane.where("RMS > 10 mm", frame_errors(fit) > POOR_METRES / 2, rate, colours.ORANGE),
            Lane.where("one > 40 mm", (fit.residuals > 2 * POOR_METRES).any(axis=1), rate, colours.RED),
        ]


def _draw_skeleton(overlay: Overlay, fit: Fit, frame: int, chosen: int) -> None:
    """Bones run from joint to joint, and from a last joint to the middle of its markers."""
    joints, model = fit.positions[frame], fit.model
    overlay.lines(joints[fit.parents[1:]], joints[1:], colours.BLUE, 0.022)
    for end in set(model.marker_segments.tolist()) - set(fit.parents.tolist()):
        middle = fit.markers[frame, model.marker_segments == end].mean(axis=0)
        overlay.lines(joints[end], middle, colours.BLUE, 0.022)
    overlay.lines(joints[model.marker_segments], fit.markers[frame], (0.55, 0.75, 1.0), 0.003)
    overlay.points(joints, (0.1, 0.3, 0.8), 0.036)
    axes = quat.rotate(fit.rotations[frame, chosen], np.eye(3) * 0.14)
    overlay.lines(joints[chosen], joints[chosen] + axes, np.eye(3), 0.007)
