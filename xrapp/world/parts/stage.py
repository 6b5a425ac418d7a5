"""Puts `xrapp.stage` into the world: its markers, the people who wear them, and props on rigid bodies."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from xrapp.formats.values import identifier, number, pose_of
from xrapp.snapshot import Snapshot, Via, frozen, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.stage.state import StageState
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.trial import label_of, subject_of
from xrapp.world.objects.prop import Props
from xrapp.world.part import Context, Part
from xrapp.world.shapes import Label
from xrapp.world.state import Event
from xrapp.world.tick import Tick

STALE_SECONDS = 0.25
"""Markers are shown for this long after a stage falls silent."""
_HOME = Pose()


class Stage(Part):
    """The stage is fixed in tracking space, so it goes wherever the origin goes.

    Slow work is the app's. Its results arrive as commands of plain data, and stay in the snapshot.
    """

    name = "stage"
    stored = keys(
        settings=[
            Via("state.local", str),
            "state.pose",
            "state.delay",
            "state.shift",
            "_notice",
            Via(
                "_mounts", lambda mounts: {id: (body, Pose.restored(at)) for id, (body, at) in mounts.items()}
            ),
        ]
    )

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self.state = StageState()
        self._notice: tuple[str, float] = ("", 0.0)
        self._mounts: dict[str, tuple[str, Pose]] = {}

    @property
    def is_idle(self) -> bool:
        return self.state.newest is None

    def commands(self) -> dict[str, Callable[..., None]]:
        return {
            "stage_subject": self._add_subject,
            "stage_answer": self._hear,
            "stage_local": self._choose_local,
            "stage_pose": self._align,
            "stage_status": self._tell,
            "mount_prop": self._mount,
            **{name: partial(_ask, name) for name in ("calibrate_subjects", "align_stage")},
        }

    def steer(self, tick: Tick) -> None:
        has_stage = self.state.take_frames(tick.frame.markers, tick.frame.time, tick.dt)
        if not has_stage or self.state.local not in self.state.people:
            return
        me, goal = self.world.me, tick.goal
        eyes = self.state.people[self.state.local].place(
            tick.frame.time, self.state.pose, _tracked_head(tick)
        )
        if eyes is not None and goal.head is None:
            # As under a headset, the stick carries the room and the matcher follows, ready to take over.
            if goal.velocity != (0.0, 0.0):
                me.origin = Pose((goal.velocity[0] * tick.dt, 0.0, goal.velocity[1] * tick.dt)) @ me.origin
            goal.head = me.origin @ eyes

    def step(self, tick: Tick) -> None:
        if self.world.observer:
            self.state.take_frames(tick.frame.markers, tick.frame.time, tick.dt)
        if self.state.newest is None:
            return
        now, origin = tick.frame.time, self.world.me.origin
        for name, person in self.state.people.items():
            was_fitted = person.is_fitted
            if name == self.state.local and not self.world.observer:
                person.show_local(
                    tick.me, tick.dt, origin, _tracked_head(tick), self.state.pose, self.state.delay
                )
            else:
                person.place(now, self.state.pose, None)
                tick.others += filter(None, [person.show_other(now, tick.dt, origin)])
            if person.is_fitted != was_fitted:
                tick.events.append(Event.of("subject_lost" if was_fitted else "subject_found", subject=name))
        if now - (self.state.newest.time + self.state.shift) <= STALE_SECONDS:
            self._show_markers(tick, self.state.newest, origin @ self.state.pose)
        text, until = self._notice
        if text and now < until and tick.me.head is not None:
            tick.labels.append(Label(text, tick.me.head.apply((0.0, -0.25, -1.2)), 0.035))

    def snapshot(self) -> Snapshot:
        subjects = [[each.subject.definition, each.snapshot()] for each in self.state.people.values()]
        newest = self.state.newest and asdict(self.state.newest)
        return super().snapshot() | {"subjects": subjects, "newest": newest}

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        self.state.people = {}
        for definition, stored in snapshot["subjects"]:
            self.state.add_subject(definition, self.world.library).restore(stored)
        newest = snapshot["newest"]
        self.state.newest = newest and MarkerFrame(**{key: frozen(each) for key, each in newest.items()})

    def _show_markers(self, tick: Tick, frame: MarkerFrame, stage: Pose) -> None:
        turn = stage.matrix()[:3, :3].T

        def moved(points: Floats) -> Floats:
            return points if stage == _HOME else points @ turn + stage.position

        bodies = stage.apply_rows(frame.bodies)
        tick.markers = replace(
            frame, positions=moved(frame.positions), unlabelled=moved(frame.unlabelled), bodies=bodies
        )
        seen = [each.subject for each in self.state.people.values() if tick.frame.time - each.seen_at < 0.05]
        if seen:
            points = np.concatenate([subject.tracker.markers for subject in seen])
            tick.fitted = MarkerFrame(
                frame.time, sum((subject.labels for subject in seen), ()), moved(points)
            )
        if frame.body_names and (props := self.world.part(Props)).props:
            rows = {
                key.casefold(): k
                for part in (subject_of, label_of, str)
                for k, key in enumerate(map(part, frame.body_names))
            }
            for id in props.props:
                body, mount = self._mounts.get(id, (id, _HOME))
                if body and body.casefold() in rows:
                    props.carry(id, Pose.of_row(bodies[rows[body.casefold()]]) @ mount)

    def _add_subject(
        self, tick: Tick, name: str, model: dict[str, Any], limits: Any = "box", asks: bool = False
    ) -> None:
        """Follow a subject with a calibrated model, or give it a better one."""
        definition = {"name": str(name), "model": model, "limits": limits, "asks": bool(asks)}
        self.state.add_subject(definition, self.world.library)
        tick.events.append(Event.of("subject_calibrated", subject=name))

    def _hear(self, tick: Tick, subject: str, question: int, pose: list[float] | None) -> None:
        """Take the result of a search that a subject's labeller asked for."""
        if subject in self.state.people:
            found = None if pose is None else np.array(pose, float)
            self.state.people[subject].subject.labeller.hear(question, found)

    def _choose_local(self, tick: Tick, subject: str | None) -> None:
        self.state.choose_local(subject, self.world.library)
        if self.state.local in self.state.people and self.world.me.animator.started:
            animator = self.world.me.animator
            joints = self.world.me.origin.inverse().apply_rows(animator.joints)
            self.state.people[self.state.local].inertialiser.note(
                0.0, joints, np.array(animator.stature.offsets, float)
            )

    def _align(self, tick: Tick, position: Any, rotation: Any, delay: float = 0.0, **details: Any) -> None:
        self.state.pose, self.state.delay = pose_of(position, rotation), number("delay", delay, -1, 1)
        for person in self.state.people.values():
            person.is_cut = True
        tick.events.append(
            Event.of("stage_aligned", position=position, rotation=rotation, delay=delay, **details)
        )

    def _tell(self, tick: Tick, text: str, seconds: float = 6.0) -> None:
        self._notice = (str(text)[:200], tick.frame.time + number("seconds", seconds, 0, 1e6))
        tick.events.append(Event.of("stage_status", text=self._notice[0]))

    def _mount(
        self, tick: Tick, id: str, body: str, position: Any = (0, 0, 0), rotation: Any = (0, 0, 0, 1)
    ) -> None:
        """Put a prop at a pose in a rigid body's space. An empty `body` lets it go."""
        self.world.part(Props).carry(identifier("id", id), None)
        self._mounts[id] = (str(body), pose_of(position, rotation))


def _ask(name: str, tick: Tick) -> None:
    """The app hears this event, and does the work."""
    tick.events.append(Event(name))


def _tracked_head(tick: Tick) -> Pose | None:
    head = tick.frame.head
    return head if head is not None and head.is_finite else None
