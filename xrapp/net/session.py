"""Being in a room: who else is, what they send, and what we send them."""

import math
from collections.abc import Iterable

from xrapp.net import messages, wire
from xrapp.net.client import Client
from xrapp.net.link import Link
from xrapp.net.mail import Inbox, Outbox
from xrapp.net.messages import NOBODY, Kind, Member, Request, Settings, message
from xrapp.net.objects import Word
from xrapp.net.ownership import Ownership
from xrapp.net.peer import Peer, encode_profile
from xrapp.net.pose_codec import encode_pose
from xrapp.net.wire import Address, Datagram, Record
from xrapp.rig import humanoid
from xrapp.tracking.frame import Command
from xrapp.tracking.person import Person
from xrapp.tracking.shared import SharedObject

_SHORTEST_POSE_GAP = 1 / 200
_SHORTEST_PROFILE_GAP = 0.1
_MAIL_IN_FLIGHT = 32_000
"""Bytes. The rest waits outside the channel, so that a claim is not stuck behind it."""
_REGROUP_SECONDS = 1.0
"""How long mail waits after joining a restarted relay, for the others to come back too."""


class Session(Client):
    def __init__(self, relay: Address, key: bytes, request: Request) -> None:
        super().__init__(relay, key, request)
        self.peers: dict[int, Peer] = {}
        """By slot."""
        self.inbox, self.outbox = Inbox(), Outbox()
        self.is_connected = False
        self._slot = NOBODY
        self._ownership = Ownership()
        self._profile = b""
        self._pose_stamp = self._profile_stamp = self._mail_from = -math.inf

    @property
    def is_drained(self) -> bool:
        """Whether the relay has all that we sent, or cannot be reached."""
        waiting = self.outbox.queued_bytes + (self.link.sender.queued_bytes if self.link else 0)
        return not (waiting and self.is_connected)

    def show(self, now: float) -> tuple[tuple[Person, ...], tuple[SharedObject, ...]]:
        """Return the others and the objects as they are to be seen at the local time `now`."""
        people = tuple([peer.show(now) for peer in self.peers.values()])
        return people, self._ownership.show((self._slot, self.request.name), self.peers, now)

    def share(self, stamp: float, time: float, me: Person, listed: Iterable[SharedObject]) -> None:
        """Send one tick, which is at `time` on our time line and `stamp` on the local clock."""
        claims, records = self._ownership.follow(listed, stamp)
        for data in claims:
            self._send(data)
        if stamp - self._profile_stamp >= _SHORTEST_PROFILE_GAP:
            profile = encode_profile(me.body.offsets if me.body else humanoid.DEFAULT_OFFSETS, me.avatar)
            if profile != self._profile:
                self._profile, self._profile_stamp = profile, stamp
                self._send(message(Kind.PROFILE, profile))
        if stamp - self._pose_stamp >= _SHORTEST_POSE_GAP:
            self._pose_stamp = stamp
            self.send_records([wire.record(Record.POSE, encode_pose(stamp, time, me)), *records])

    def change_settings(self, settings: Settings) -> None:
        self.request = self.request._replace(settings=settings)
        self._send(message(Kind.SETTINGS, messages.to_json(settings)))

    def poll(self, now: float) -> list[Datagram]:
        is_connected = self._slot != NOBODY and now - self.heard <= wire.QUIET
        if is_connected != self.is_connected:
            self.is_connected = is_connected
            self.inbox.add(Command.of("room_status", connected=is_connected))
        if self.link and is_connected and now >= self._mail_from:
            while self.outbox.queued_bytes and self.link.sender.queued_bytes < _MAIL_IN_FLIGHT:
                self._send(self.outbox.take())
        return super().poll(now)

    def _send(self, data: bytes) -> None:
        if self.link and self._slot != NOBODY:
            self.link.sender.send(data)

    def _take_record(self, kind: int, payload: bytes, now: float) -> None:
        peer = self.peers.get(payload[0]) if payload else None
        if peer and kind == Record.POSE:
            peer.take_pose(payload[1:], now)
        elif peer and kind == Record.OBJECTS:
            self._ownership.take_states(payload[0], payload[1:])

    def _take_message(self, kind: int, body: bytes, now: float) -> None:
        if kind == Kind.WELCOME:
            self._take_welcome(messages.from_json(messages.Welcome, body), now)
        elif kind == Kind.JOINED:
            self._add_peer(messages.from_json(Member, body))
        elif kind == Kind.WORD:
            self._ownership.take_word(Word.unpack(body), now)
        elif kind == Kind.SETTINGS:
            self.request = self.request._replace(settings=messages.from_json(Settings, body))
        elif not body or body[0] not in self.peers:
            raise wire.Malformed
        elif kind == Kind.LEFT:
            self._remove_peer(body[0])
        elif kind == Kind.PROFILE:
            self.peers[body[0]].take_profile(body[1:])
        elif kind == Kind.MAIL:
            self.inbox.take_mail(self.peers[body[0]].member, body[1:])

    def _take_welcome(self, welcome: messages.Welcome, now: float) -> None:
        if welcome.you.name != self.request.name:
            self.inbox.add(Command.of("rename", name=welcome.you.name))
        if self.request.returning:
            self._mail_from = now + _REGROUP_SECONDS
        self.request = self.request._replace(name=welcome.you.name, settings=welcome.settings, returning=True)
        self._slot, self.refusal, self._profile = welcome.you.slot, "", b""
        # Those who stayed through our absence keep their buffers, whatever their slots are now.
        staying = {member.instance: member for member in welcome.others}
        for slot in [slot for slot, peer in self.peers.items() if peer.member.instance not in staying]:
            self._remove_peer(slot)
        for peer in self.peers.values():
            peer.member = staying.pop(peer.member.instance, peer.member)
        self.peers = {peer.member.slot: peer for peer in self.peers.values()}
        for member in staying.values():
            self._add_peer(member)
        for data in self._ownership.start_again(self.request.name, max(self._pose_stamp, 0.0)):
            self._send(data)

    def _add_peer(self, member: Member) -> None:
        self.peers[member.slot] = Peer(member)
        self.inbox.add(Command.of("peer_joined", name=member.name, observer=member.observer))

    def _remove_peer(self, slot: int) -> None:
        self.inbox.add(Command.of("peer_left", name=self.peers.pop(slot).member.name))
        self._ownership.forget(slot)

    def _lose_link(self, link: Link, is_replaced: bool) -> None:
        self._slot = NOBODY
        self.outbox.take_back(link.sender.undelivered)
        if not is_replaced:
            for slot in list(self.peers):
                self._remove_peer(slot)
            self._ownership.free_others(self.request.name)
