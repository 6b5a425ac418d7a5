"""Another member of the room, as they are shown here."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from xrapp.hands.hand import HandStatus, ShownHand
from xrapp.hands.hinges import HINGE_COUNT, from_hinges
from xrapp.net import messages, wire
from xrapp.net.optional_codec import Names, decode_labels, encode_labels
from xrapp.net.playout import Playout, Timeline
from xrapp.net.pose_codec import check_pose, decode_pose, encode_pose
from xrapp.rig import humanoid
from xrapp.rig.body import Body
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.tracking.blending import Keyframe, Moment, people_at
from xrapp.tracking.fields import Field
from xrapp.tracking.person import Person

_OFFSET_BYTES = humanoid.JOINT_COUNT * 12
_LONGEST_BONE = 10.0
_DEFAULT_OFFSETS = humanoid.DEFAULT_OFFSETS.astype(np.float32)
_NOBODY = Keyframe.of(Person(""))
_SLOW_TICK = 0.03
"""Seconds."""


def encode_profile(offsets: Floats, avatar: str, labels: Mapping[Field, Names] = {}) -> bytes:
    """Return what changes too seldom to go in each pose."""
    data = offsets.astype("<f4").tobytes() + (avatar.encode() if messages.is_name(avatar) else b"")
    return data + b"\0" + encode_labels(labels) if labels else data


@dataclass(slots=True, eq=False)
class _Sample:
    """A pose is decoded on arrival, between ticks. A slow frame loop shows few, so then it waits."""

    data: bytes
    decoded: Keyframe | None = None


class Peer:
    def __init__(self, member: messages.Member) -> None:
        self.member = member
        self.playout = Playout()
        self._poses = Timeline[_Sample]()
        self._offsets: Floats | None = None
        self._avatar = ""
        self._labels: dict[int, Names] = {}
        self._shown_at = -math.inf

    def take_profile(self, data: bytes) -> None:
        if len(data) < _OFFSET_BYTES:
            raise wire.Malformed
        offsets = np.frombuffer(data[:_OFFSET_BYTES], "<f4").astype(np.float32).reshape(-1, 3)
        if not np.all(np.abs(offsets) <= _LONGEST_BONE):
            raise wire.Malformed
        name, _, labels = data[_OFFSET_BYTES:].partition(b"\0")
        avatar, self._labels = name.decode(errors="replace"), decode_labels(labels) if labels else {}
        # The name is looked up among this machine's files, so it must not lead anywhere else.
        is_plain = messages.is_name(avatar) and avatar[0] != "." and not set(avatar) & set('/\\:*?"<>|')
        self._offsets, self._avatar = offsets, avatar if is_plain else ""

    def take_pose(self, data: bytes, now: float) -> None:
        stamp = check_pose(data)
        self.playout.arrived(stamp, now)
        self._poses.add(stamp, sample := _Sample(data))
        if now - self._shown_at < _SLOW_TICK and self._offsets is not None:
            self._decoded(sample)

    def show(self, now: float) -> Person:
        return show_peers((self,), now)[0]

    def moment(self, now: float) -> Moment:
        """Return what is to be seen of them at the local time `now`."""
        before = after = _NOBODY
        share = 0.0
        if self._poses:
            self._shown_at = now
            first, second, share = self._poses.around(self.playout.advance(now))
            before, after = first.decoded or self._decoded(first), second.decoded or self._decoded(second)
        return before, after, share, self.member.name, self._avatar, self._offsets

    def _decoded(self, sample: _Sample) -> Keyframe:
        if sample.decoded is None:
            sample.decoded = decode_pose(
                sample.data, _DEFAULT_OFFSETS if self._offsets is None else self._offsets, self._labels
            )
        return sample.decoded


def show_peers(peers: Collection[Peer], now: float) -> tuple[Person, ...]:
    """Return them as they are to be seen at the local time `now`."""
    people = people_at([peer.moment(now) for peer in peers]) if peers else []
    for peer, person in zip(peers, people):
        if peer.playout.has_stalled:
            for shown in filter(None, person.hands):
                shown.status = HandStatus.LOST
            for stream in person.optional():
                setattr(person, stream.slot.keyword, None)
    return tuple(people)


def warm_up() -> None:
    """Compile all that sending and showing a person needs."""
    hand = ShownHand(from_hinges(Side.LEFT, Pose(), np.zeros(HINGE_COUNT)))
    peer = Peer(messages.Member(0, "", False, ""))
    peer.take_pose(encode_pose(0.0, 0.0, Person("", Pose(), (hand, None), Body.t_pose())), 0.0)
    peer.show(0.0)
