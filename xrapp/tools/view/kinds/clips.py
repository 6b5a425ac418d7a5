"""Libraries and animation files, as the matcher sees them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from xrapp.formats.clips.files import CLIP_SUFFIXES, convert_files, open_file
from xrapp.formats.npz import kind_of, read_npz
from xrapp.motion.bake.conform import resample
from xrapp.motion.bake.contact_tags import tag_contacts
from xrapp.motion.bake.contacts import find_contacts
from xrapp.motion.database import Database
from xrapp.motion.features import PATH_TIMES
from xrapp.motion.library import MIN_FRAMES, RATE, Library, load_library
from xrapp.motion.touches import COLUMNS, baked_contacts, is_contact, touches_of
from xrapp.render import overlay as colours
from xrapp.render.overlay import Overlay
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import FOOT, HIPS, TOES, Side
from xrapp.spatial.pose import Pose
from xrapp.tools.view.subject import Lane, Subject, as_state
from xrapp.ui.matcher_panel import draw_path
from xrapp.world.state import State

FILES = f"libraries (.npz) and animations ({', '.join(CLIP_SUFFIXES)})"

_FOOT_COLOURS = (colours.RED, colours.GREEN)
_ARROW_SECONDS = 0.25
"""A joint's velocity is drawn as the way that it would go in this time, and the root's in twice that."""


def open_subject(path: Path) -> Subject | None:
    if path.suffix.lower() in CLIP_SUFFIXES:
        file = convert_files([open_file(path)])[0]
        return Clips([tag_contacts(clip, edits, []) for clip, edits in zip(file.clips, file.edits)])
    if path.suffix.lower() == ".npz" and kind_of(read_npz(path)) == "library":
        return Clips(load_library(path).clips, conformed=True)
    return None


class Clips(Subject):
    """Only the chosen clip is analysed, so a large library opens as fast as it loads."""

    layers: tuple[str, ...] = ("root velocity", "path", "contacts", "feature points")
    frame_seconds = 1 / RATE

    def __init__(self, clips: Sequence[Clip], conformed: bool = False) -> None:
        self._clips, self._conformed = clips, conformed
        self.parts = [clip.name for clip in clips]
        if any(is_contact(tag) for clip in clips for tag in clip.tags):
            self.layers += ("contact point",)

    def select(self, part: int) -> None:
        source = self._source = self._clips[part]
        clip = source if self._conformed else resample(_long_enough(source), RATE)
        self._clip = clip if clip.contacts is not None else replace(clip, contacts=find_contacts(clip))
        self._database = Database(Library((self._clip,)))
        count, self.duration = len(self._clip), source.seconds
        root = self._database.root[:count]
        self._path = np.stack([root.real, np.full(count, 0.005), root.imag], axis=1)
        self._contacts = self._database.contacts[:count]
        self._baked = baked_contacts(self._database)[:count, COLUMNS["contact_position"]]
        self._touches = touches_of(self._clip)
        self.lanes = [
            Lane.where(f"{s.label} foot", self._contacts[:, s], RATE, _FOOT_COLOURS[s]) for s in Side
        ]
        for name in dict.fromkeys(tag.name for tag in source.tags):
            spans = [(tag.start, min(tag.end, self.duration)) for tag in source.tags if tag.name == name]
            self.lanes.append(Lane(name, np.array(spans), colours.BLUE))

    def state(self, time: float) -> State:
        return as_state(self._clip.body(self._frame(time)), time)

    def overlay(self, time: float, layers: set[str]) -> Overlay:
        overlay, frame, database = Overlay(), self._frame(time), self._database
        joints, last = database.positions[frame], len(self._clip) - 1
        if "path" in layers:
            overlay.path(self._path[max(frame - 1800, 0) : frame + 1800 : 3], colours.WHITE, 0.008)
        if "root velocity" in layers:
            velocity = database.velocity[frame] / database.unturn[frame] * 2 * _ARROW_SECONDS
            overlay.arrows(
                self._path[frame] + (0, 0.04, 0), (velocity.real, 0, velocity.imag), colours.ORANGE, 0.02
            )
        for side in Side:
            if "contacts" in layers and self._contacts[frame, side]:
                sole = joints[[FOOT[side], TOES[side]]].mean(axis=0) * (1, 0, 1) + (0, 0.005, 0)
                turn = np.linspace(0, 2 * np.pi, 25)
                ring = np.stack([np.cos(turn), 0 * turn, np.sin(turn)], axis=1)
                overlay.path(sole + 0.16 * ring, _FOOT_COLOURS[side], 0.012)
        if "feature points" in layers:
            ahead = [min(frame + round(seconds * RATE), last) for seconds in (0, *PATH_TIMES)]
            draw_path(
                overlay,
                np.column_stack([self._path[ahead, ::2], database.heading[ahead]]),
                colours.BLUE,
                0.01,
            )
            matched, (before, after) = [*FOOT, HIPS], (max(frame - 2, 0), min(frame + 2, last))
            moved = database.positions[after, matched] - database.positions[before, matched]
            overlay.points(joints[matched], colours.YELLOW, 0.05)
            overlay.arrows(joints[matched], moved * RATE / (after - before) * _ARROW_SECONDS, colours.YELLOW)
        if "contact point" in layers and self._touches:
            # It is drawn from the baked feature, so what is seen is what is matched.
            root = Pose.on_floor(self._path[frame, 0], self._path[frame, 2], database.heading[frame])
            point = np.array(root.apply(self._baked[frame].tolist()))
            overlay.points(point[None], colours.RED, 0.06)
            overlay.path(np.array([self._path[frame], point]), colours.RED, 0.006)
            for touch in self._touches:
                overlay.path(touch.path, colours.ORANGE, 0.012)
        return overlay

    def facts(self, time: float) -> list[tuple[str, object]]:
        frame, source = self._frame(time), self._source
        velocity, turn = (
            self._database.velocity[frame],
            np.gradient(self._database.heading[: len(self._clip)]),
        )
        return [
            ("clip", source.name),
            ("frame", f"{round(time * source.rate)} of {len(source)} at {source.rate:.4g} Hz"),
            ("speed", f"{abs(velocity):.2f} m/s"),
            ("ahead, right", f"{-velocity.imag:z.2f}, {velocity.real:z.2f} m/s"),
            ("turning left", f"{np.degrees(turn[frame]) * RATE:z.0f} °/s"),
            ("planted", ", ".join(side.label for side in Side if self._contacts[frame, side]) or "neither"),
            ("tags", ", ".join(tag.name for tag in source.tags if tag.start <= time <= tag.end) or "none"),
        ]

    def _frame(self, time: float) -> int:
        return min(round(time * RATE), len(self._clip) - 1)


def _long_enough(clip: Clip) -> Clip:
    """Hold the last pose of a clip, such as a single T-pose, that is too short for a library."""
    frames = np.minimum(np.arange(int(MIN_FRAMES / RATE * clip.rate) + 3), len(clip) - 1)
    if len(frames) <= len(clip):
        return clip
    return Clip(clip.name, clip.rate, clip.offsets, clip.hips[frames], clip.rotations[frames], clip.tags)
