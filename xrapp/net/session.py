"""Being in a room: who else is, what they send, and what we send them."""

import math
import struct
from collections import deque
from collections.abc import Iterable
from typing import Any

from xrapp.errors import warn
from xrapp.net import messages, values, wire
from xrapp.net.client import Client
from xrapp.net.inbox import Inbox
from xrapp.net.link import Link
from xrapp.net.mail import Ask, Mail, MailKind, run_id
from xrapp.net.messages import NOBODY, Departure, Kind, Member, Request, Settings, message
from xrapp.net.objects import OwnershipUpdate
from xrapp.net.optional_codec import Names, labels_of
from xrapp.net.outbox import Outbox
from xrapp.net.ownership import Ownership
from xrapp.net.peer import Peer, encode_profile, show_peers
from xrapp.net.pose_codec import encode_pose
from xrapp.net.values import Value, ValueTable
from xrapp.net.wire import Address, Datagram, Record
from xrapp.rig import humanoid
from xrapp.tracking.fields import Field
from xrapp.tracking.frame import Command
from xrapp.tracking.person import Person
from xrapp.tracking.shared import SharedObject

_SHORTEST_POSE_GAP = 1 / 200
_SHORTEST_PROFILE_GAP = 0.1
_MAIL_IN_FLIGHT = 32_000
"""Bytes. The rest waits outside the channel, so that a claim is not stuck behind it."""
_RECEIPT = struct.Struct("<BI")  # The other's slot, and the number of their mail.


class Session(Client):
    def __init__(self, relay: Address, key: bytes, request: Request) -> None:
        super().__init__(relay, key, request)
        self.peers: dict[int, Peer] = {}
        """By slot."""
        self.run = run_id(request.instance)
        self.inbox, self.outbox = Inbox(), Outbox(self.run)
        self.is_connected = False
        self._slot = NOBODY
        self._ownership = Ownership()
        self._profile = b""
        self._labels: dict[Field, Names] = {}
        """The last that each stream had, so that a short loss of one changes no profile."""
        self._pose_stamp = self._profile_stamp = self._expiry_due = -math.inf
        self._untimed: list[tuple[int, bytes]] = []
        """Messages that wait until we know the clock by which their times go."""
        self._queue: deque[int | str | Mail] = deque()
        """To be sent: the numbers of our own mail, the keys of values, and others' mail that is missed."""
        self._queued_keys: set[str] = set()
        self._first_unsent = 1
        """The first of our own mail that the last link may not have delivered."""
        self._mail_clock = 0
        """The clock of the relay that has our earlier mail."""
        self._values = ValueTable()
        self._relays_versions: dict[str, tuple[float, bytes]] = {}
        self._changed: dict[str, None] = {}
        """The keys whose values the World has yet to be given."""
        self._given: dict[str, None] = {}

    @property
    def is_drained(self) -> bool:
        """Whether the relay has all that we sent, and those present have our marks and messages."""
        is_waiting = self._queue or (self.link and self.link.sender.queued_bytes)
        return not is_waiting and self.outbox.is_confirmed

    def show(self, now: float) -> tuple[tuple[Person, ...], tuple[SharedObject, ...]]:
        """Return the others and the objects as they are to be seen at the local time `now`."""
        people = show_peers(self.peers.values(), now)
        return people, self._ownership.show((self._slot, self.request.name), self.peers, now)

    def take_commands(self) -> list[tuple[Command, float]]:
        """Return what has arrived, each with the local time at which it happened, or NaN for now."""
        self._given, self._changed = self._changed, {}
        known = (self._values.values[key] for key in self._given if key in self._values.values)
        changes = [(values.as_command(value), math.nan) for value in known]
        return changes + self.inbox.take_all(self.request.name)

    def share(self, stamp: float, time: float, me: Person, listed: Iterable[SharedObject]) -> None:
        """Send one tick, which is at `time` on our time line and `stamp` on the local clock."""
        claims, records = self._ownership.follow(listed, stamp)
        for data in claims:
            self._send(data)
        if stamp - self._profile_stamp >= _SHORTEST_PROFILE_GAP:
            self._labels |= labels_of(me.optional())
            offsets = me.body.offsets if me.body else humanoid.DEFAULT_OFFSETS
            profile = encode_profile(offsets, me.avatar, self._labels)
            if profile != self._profile:
                self._profile, self._profile_stamp = profile, stamp
                self._send(message(Kind.PROFILE, profile))
        if stamp - self._pose_stamp >= _SHORTEST_POSE_GAP:
            self._pose_stamp = stamp
            self.send_records([wire.record(Record.POSE, encode_pose(stamp, time, me)), *records])

    def post(self, kind: MailKind, title: str, data: Any, stamp: float, time: float) -> None:
        """Send everyone what happened at `time` on our time line and `stamp` on the local clock."""
        if mail := self.outbox.post(kind, title, data, self.request.name, stamp, time):
            self._queue.append(mail.number)

    def set_value(self, key: str, data: Any, stamp: float) -> None:
        """Change what the room holds under `key`, as the World has just done. None removes it."""
        if not self._values.change(key, data, stamp + self.clock.offset(stamp), self.run):
            warn(f"The room does not share {key!r}: it holds {values.MAX_BYTES >> 20} MB already.")
            return
        self._queue_value(key)
        if key in self._given:  # In this tick the World has taken an older value too, and perhaps after ours.
            self._changed[key] = None
        else:
            self._changed.pop(key, None)

    def change_settings(self, settings: Settings) -> None:
        self.request = self.request._replace(settings=settings)
        self._send(message(Kind.SETTINGS, messages.to_json(settings)))

    def send_receipts(self) -> None:
        numbers = self.inbox.take_receipts()
        for slot, peer in self.peers.items():
            if number := numbers.get(run_id(peer.member.instance)):
                self._send(message(Kind.RECEIPT, _RECEIPT.pack(slot, number)))

    def poll(self, now: float) -> list[Datagram]:
        self.inbox.joined = min(self.inbox.joined, now)
        if self._untimed and self.knows_clock:
            waiting, self._untimed = self._untimed, []
            for kind, body in waiting:
                self._dispatch(kind, body, now)
        is_connected = self._slot != NOBODY and now - self.heard <= wire.QUIET
        if is_connected != self.is_connected:
            self.is_connected = is_connected
            why = {} if is_connected else {"reason": "closed" if self.is_dismissed else "silent"}
            self.inbox.add(Command.of("room_status", connected=is_connected, **why))
        if now >= self._expiry_due:
            self._expiry_due = now + 0.25
            self.inbox.close_gaps(now, is_connected)
            self._notify(self.outbox.expire(self.request.name, now))
        if self.link and is_connected:
            if now >= self.inbox.receipts_due:
                self.send_receipts()
            while self._queue and self.link.sender.queued_bytes < _MAIL_IN_FLIGHT:
                self._send_queued(self._queue.popleft())
        return super().poll(now)

    def _send(self, data: bytes) -> None:
        if self.link and self._slot != NOBODY:
            self.link.sender.send(data)

    def _send_queued(self, item: int | str | Mail) -> None:
        if isinstance(item, str):
            self._queued_keys.discard(item)
            if value := self._values.values.get(item):
                self._send(message(Kind.VALUE, value.pack()))
        elif mail := self.outbox.mail.get(item) if isinstance(item, int) else item:
            self._send(
                message(Kind.MAIL, mail._replace(time=mail.time + self.clock.offset(mail.time)).pack())
            )
            if isinstance(item, int):
                self._first_unsent = max(self._first_unsent, item + 1)

    def _queue_value(self, key: str) -> None:
        if key not in self._queued_keys:
            self._queued_keys.add(key)
            self._queue.append(key)

    def _notify(self, notices: Iterable[Command]) -> None:
        for notice in notices:
            self.inbox.add(notice)

    def _take_record(self, kind: int, payload: bytes, now: float) -> None:
        peer = self.peers.get(payload[0]) if payload else None
        if peer and kind == Record.POSE:
            peer.take_pose(payload[1:], now)
        elif peer and kind == Record.OBJECTS:
            self._ownership.take_states(payload[0], payload[1:])

    def _take_message(self, kind: int, body: bytes, now: float) -> None:
        if self._untimed or not self.knows_clock:
            self._untimed.append((kind, body))
        elif kind == Kind.MAIL:
            self._take_mail(Mail.unpack(body), now)
        elif kind == Kind.VALUE:
            self._take_value(Value.unpack(body))
        elif kind == Kind.ASK:
            self._supply(Ask.unpack(body))
        elif kind == Kind.WELCOME:
            self._take_welcome(messages.from_json(messages.Welcome, body), now)
        elif kind == Kind.JOINED:
            self._take_joined(messages.from_json(Member, body), now)
        elif kind == Kind.OWNERSHIP:
            self._ownership.take_update(OwnershipUpdate.unpack(body), now)
        elif kind == Kind.SETTINGS:
            self.request = self.request._replace(settings=messages.from_json(Settings, body))
        elif not body or body[0] not in self.peers:
            raise wire.Malformed
        elif kind == Kind.LEFT and len(body) == 2 and body[1] <= max(Departure):
            self._remove_peer(body[0], Departure(body[1]), now)
        elif kind == Kind.PROFILE:
            self.peers[body[0]].take_profile(body[1:])
        elif kind == Kind.RECEIPT:
            self.outbox.confirm(self.peers[body[0]].member, wire.unpack(_RECEIPT, body)[1])

    def _take_mail(self, mail: Mail, now: float) -> None:
        if mail.run != self.run:
            self.inbox.take_mail(mail._replace(time=self.clock.local_time(mail.time)), now)

    def _take_value(self, value: Value) -> None:
        if self._slot == NOBODY:
            self._relays_versions[value.key] = value.version
        if self._values.take(value):
            self._changed[value.key] = None

    def _ask(self, slot: int) -> None:
        since = self.inbox.joined + self.clock.offset(self.inbox.joined)
        self._send(
            message(Kind.ASK, Ask(slot, since, self.inbox.numbers | {self.run: self.outbox.last}).pack())
        )

    def _supply(self, ask: Ask) -> None:
        ask = ask._replace(since=self.clock.local_time(ask.since))
        self._queue += ask.choose(self.inbox.log.mail)
        self._queue += [
            m.number for m in ask.choose(self.outbox.mail.values()) if m.number < self._first_unsent
        ]

    def _take_welcome(self, welcome: messages.Welcome, now: float) -> None:
        if welcome.you.name != self.request.name:
            self.inbox.add(Command.of("rename", name=welcome.you.name))
        self.request = self.request._replace(name=welcome.you.name, settings=welcome.settings, returning=True)
        self._slot, self.refusal, self._profile = welcome.you.slot, "", b""
        # Those who stayed through our absence keep their buffers, whatever their slots are now.
        staying = {member.instance: member for member in welcome.others}
        for slot in [slot for slot, peer in self.peers.items() if peer.member.instance not in staying]:
            self._remove_peer(slot, Departure.SILENT, now)
        for peer in self.peers.values():
            peer.member = staying.pop(peer.member.instance, peer.member)
            self.inbox.owe_receipt(run_id(peer.member.instance), now, is_urgent=True)
        self.peers = {peer.member.slot: peer for peer in self.peers.values()}
        for member in staying.values():
            self._add_peer(member, now)
        for data in self._ownership.start_again(self.request.name, max(self._pose_stamp, 0.0)):
            self._send(data)
        self._ask(NOBODY)
        self._queue_what_the_relay_lacks()

    def _queue_what_the_relay_lacks(self) -> None:
        if self._mail_clock != self.clock.id:
            # A new relay should hold what the absent lack, in case we have gone when they come back.
            self._mail_clock = self.clock.id
            self._first_unsent = min(self._first_unsent, self.outbox.first_unconfirmed)
        self._queue.clear()
        self._queued_keys.clear()
        for key, value in self._values.values.items():
            if self._relays_versions.get(key) != value.version:
                self._queue_value(key)
        self._queue += range(self._first_unsent, self.outbox.last + 1)

    def _take_joined(self, member: Member, now: float) -> None:
        self._add_peer(member, now)
        if member.returning:
            self._ask(member.slot)

    def _add_peer(self, member: Member, now: float) -> None:
        self.peers[member.slot] = Peer(member)
        self.inbox.add(Command.of("peer_joined", name=member.name, observer=member.observer))
        self.inbox.owe_receipt(run_id(member.instance), now, is_urgent=True)
        self._notify(self.outbox.arrive(member, self.request.name))

    def _remove_peer(self, slot: int, how: Departure, now: float) -> None:
        member = self.peers.pop(slot).member
        self.inbox.add(Command.of("peer_left", name=member.name, reason=how.name.lower()))
        self._notify(self.outbox.depart(member, self.request.name, now, is_final=how == Departure.LEFT))
        self._ownership.forget(slot)

    def _lose_link(self, link: Link, is_replaced: bool, now: float) -> None:
        self._slot, self._untimed, self._relays_versions = NOBODY, [], {}
        unsent = (Mail.unpack(data[1:]) for data in link.sender.undelivered if data[0] == Kind.MAIL)
        self._first_unsent = min([self._first_unsent, *(m.number for m in unsent if m.run == self.run)])
        if not is_replaced:
            for slot in list(self.peers):
                self._remove_peer(slot, Departure.SILENT, now)
            self._ownership.free_others(self.request.name)
