"""A subject as a body at the World's ticks: from markers while there are any, and motion-matched between."""

import math
from typing import Any

import numpy as np

from xrapp.hands.hand import HandStatus, ShownHand
from xrapp.motion.animator import Animator
from xrapp.motion.goal import Goal
from xrapp.motion.library import Library
from xrapp.rig import humanoid
from xrapp.rig.body import Body, Source
from xrapp.rig.humanoid import FOOT, HAND, HEAD, JOINT_COUNT
from xrapp.snapshot import Nested, Snapshot, Stored, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import damp
from xrapp.spatial.types import Floats
from xrapp.stage.blending import Inertialiser, difference, displace
from xrapp.stage.joining import join
from xrapp.stage.subject import Subject
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.person import Person

COAST_SECONDS = 0.15
"""For this long without markers, the body goes on as it moved."""
ABSENT_SECONDS = 10.0
"""After this long, another person leaves, and the local one gets the matcher's own proportions again."""
_COAST = 0.06
_RELEASE_SECONDS = 0.25
_APART = (0.35, 0.5)
"""Metres between the fitted and the tracked eyes, within which they become one person and stay one."""
_TO_HEAD = Pose(humanoid.EYES_FROM_HEAD).inverse()
_STILL = np.zeros((JOINT_COUNT + 1, 3))


class StagePerson(Stored):
    """Shows one subject as a `Person`.

    It works in tracking space, so a move of the origin disturbs nothing.
    """

    stored = keys(
        "subject seen_at is_fitted is_cut has_head is_own_size away velocity drift grips",
        glide="inertialiser",
        idler=Nested("_idler"),
    )

    def __init__(self, subject: Subject, library: Library) -> None:
        self.subject, self.inertialiser, self._library = subject, Inertialiser(), library
        self.seen_at = -math.inf
        """When markers were last found, on the World's time line."""
        self.is_fitted = self.is_cut = self.has_head = self.is_own_size = False
        self.away = math.inf
        """Seconds since the body last came from markers."""
        self.velocity: Floats = _STILL
        """The pose's rate, as a `difference` a second."""
        self.drift: Floats = np.zeros(3)
        """The hips' smoothed velocity in m/s."""
        self.grips = np.zeros(2)
        """How far each wrist is the headset's, from 0 to 1."""
        self._pose: Floats | None = None
        self._idler: Animator | None = None

    @property
    def eyes(self) -> Pose:
        """Where the markers put the eyes, in the stage's space."""
        return Pose.of_row(self.subject.frames[HEAD]) @ Pose(humanoid.EYES_FROM_HEAD)

    def see(self, frame: MarkerFrame, dt: float, moment: float, floor: float) -> MarkerFrame:
        """Take a stage frame of `moment`, `dt` after the last. Return it with the labels that were found."""
        before = self.subject.frames
        found, frame = self.subject.step(dt, frame, floor)
        if found:
            self.is_cut |= self.subject.jumped
            self.velocity = _STILL if self.subject.jumped else difference(self.subject.frames, before) / dt
            self.drift = damp(self.drift, self.velocity[-1], 0.03, dt)
            self.seen_at = moment
        return frame

    def place(self, now: float, stage: Pose, head: Pose | None) -> Pose | None:
        """Bring the fit to the time `now` and into tracking space. Return its eyes, if it is to be shown."""
        age, self._pose = max(now - self.seen_at, 0.0), None
        if age > COAST_SECONDS:
            return None
        joints = self.subject.frames
        if age > 1e-4:
            joints = displace(
                joints, self.subject.model.offsets, self.velocity * (-_COAST * math.expm1(-age / _COAST))
            )
        joints = stage.apply_rows(joints)
        eyes = Pose.of_row(joints[HEAD]) @ Pose(humanoid.EYES_FROM_HEAD)
        if head is not None and math.dist(head.position, eyes.position) > _APART[self.is_fitted]:
            return None
        self._pose = joints
        return eyes

    def show_other(self, now: float, dt: float, origin: Pose) -> Person | None:
        """Return this subject as another person, who stands idle while the markers are gone."""
        matched = None
        if self._pose is None:
            if self.away >= ABSENT_SECONDS:
                self.inertialiser, self._idler = Inertialiser(), None
                return None
            if self._idler is None:
                hips, self._idler = Pose.of_row(self.inertialiser.shown[0]), Animator(self._library)
                self._idler.place(hips.position[0], hips.position[2], hips.heading)
            matched = self._idler.step(dt, Goal())
        else:
            self._idler = None
        joints, offsets, source = self._blend(now, dt, matched, False)
        self.inertialiser.note(dt, joints, offsets)
        body = Body(origin.apply_rows(joints), offsets, source)
        return Person(self.subject.name or "subject", body.eyes, body=body, time=now)

    def show_local(
        self, me: Person, dt: float, origin: Pose, head: Pose | None, stage: Pose, delay: float
    ) -> None:
        """Replace the matched body of `me`. The tracked `head` and the `stage` are in tracking space."""
        assert me.body is not None
        back, matched = origin.inverse(), me.body
        if self._pose is None:
            matched = Body(back.apply_rows(matched.joints), matched.offsets, matched.source)
        if (
            head is not None
            and self.inertialiser.shown is not None
            and _leaps(self.inertialiser.shown, head, dt)
        ):
            self.inertialiser = Inertialiser()  # The tracking space has moved, and nobody blends across that.
        self.is_cut |= self.has_head != (head is not None)
        self.has_head = head is not None
        joints, offsets, source = self._blend(me.time, dt, matched, True)
        if not self.is_own_size and self.inertialiser.left <= 0:
            self.inertialiser.note(dt, joints, offsets)
            return
        if head is not None:
            targets = np.zeros((3, 7))
            targets[0] = np.concatenate(head @ _TO_HEAD)
            source[HEAD] = Source.TRACKED
            for side, shown in enumerate(me.hands):
                is_live = shown is not None and shown.status != HandStatus.LOST
                eased = self.grips[side] - dt / _RELEASE_SECONDS
                self.grips[side] = 0.0 if shown is None else 1.0 if is_live else max(eased, 0.0)
                if shown is not None:
                    targets[1 + side] = np.concatenate(
                        back @ shown.hand.wrist @ humanoid.HAND_FROM_WRIST[side]
                    )
                if is_live:
                    source[HAND[side]] = Source.TRACKED
            self.drift = self.drift if self.is_fitted else self.drift * 0.5 ** (dt / 0.1)
            # A blend starts from a joined pose, which has the lead in it already.
            x, y, z = (self.drift * max(delay, 0.0) * self.inertialiser.progress).tolist()
            weights = self.grips * self.grips * (3 - 2 * self.grips)
            joints = join(joints, offsets, targets, weights, stage.rotate((x, y, z)))
        self.inertialiser.note(dt, joints, offsets)
        body = me.body = Body(origin.apply_rows(joints), offsets, source)
        if head is None:
            me.head = body.eyes
        elif self.is_fitted:
            me.hands = (_on_body(me.hands[0], body), _on_body(me.hands[1], body))

    def restore(self, snapshot: Snapshot) -> None:
        self._idler = Animator(self._library) if snapshot["idler"] else None
        super().restore(snapshot)

    def _blend(
        self, now: float, dt: float, matched: Body | None, is_local: bool
    ) -> tuple[Floats, Floats, Any]:
        """Return the joints, bones and sources of the fit, or else of `matched`, with any cut hidden."""
        was = self.is_fitted, self.is_own_size
        self.is_fitted = self._pose is not None
        self.away = 0.0 if self.is_fitted else self.away + dt
        self.is_own_size = not is_local or self.away < ABSENT_SECONDS
        cut = was != (self.is_fitted, self.is_own_size) or (self.is_cut and self.is_own_size)
        offsets, self.is_cut = self.subject.model.offsets, False
        if self._pose is not None:
            joints, source = self._pose, self.subject.source * np.uint8(now - self.seen_at < 0.05)
        else:
            assert matched is not None
            joints, source = matched.joints.astype(float), matched.source.copy()
            if self.is_own_size:
                joints = _resized(joints, matched.offsets, offsets)
            else:
                offsets = matched.offsets.astype(float)
        shown, offsets = self.inertialiser.step(dt, joints, offsets, cut)
        if shown is not joints:
            source[np.abs(shown[:, :3] - joints[:, :3]).max(axis=1) > 0.02] = Source.INFERRED
        return shown, offsets, source


def warm_up() -> None:
    """Compile or load the kernels that show a subject."""
    offsets, joints = humanoid.DEFAULT_OFFSETS.copy(), Body.t_pose().joints.astype(float)
    joints = Pose().apply_rows(displace(joints, offsets, difference(joints, joints)))
    join(joints, offsets, joints[:3].copy(), np.ones(2), (0.0, 0.0, 0.0))
    Pose().apply_rows(joints.astype(np.float32))


def _leaps(shown: Floats, head: Pose, dt: float) -> bool:
    before, after = Pose.of_row(shown[HEAD]), head @ _TO_HEAD
    alike = abs(sum(a * b for a, b in zip(before.rotation, after.rotation)))
    return math.dist(before.position, after.position) > 0.2 + 5 * dt or alike < math.cos(
        min(0.3 + 5 * dt, 1.5)
    )


def _resized(joints: Floats, old: Floats, new: Floats) -> Floats:
    """Return a pose on other bones, with its feet as high above their standing height as they were."""
    resized, feet = displace(joints, new, _STILL), list(FOOT)
    legs = [0, *range(FOOT[0] - 2, FOOT[0] + 1)]
    ankles = new[legs, 1].sum() - old[legs, 1].sum()
    resized[:, 1] += np.mean(joints[feet, 1] - resized[feet, 1]) + ankles
    return resized


def _on_body(shown: ShownHand | None, body: Body) -> ShownHand | None:
    """A hand that the headset has lost keeps its fingers, and goes with the wrist that the markers see."""
    if shown is None or shown.status != HandStatus.LOST:
        return shown
    hand = shown.hand.moved(body.wrist(shown.hand.side) @ shown.hand.wrist.inverse())
    return ShownHand(hand, shown.status, shown.opacity, shown.gestures)
