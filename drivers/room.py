"""The driver behind `--join` and `--host`: other people in, the local person out."""

import hashlib
import math
import secrets
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any

from xrapp.errors import XrappError, warn
from xrapp.files import folded
from xrapp.net import messages, peer, values
from xrapp.net.addresses import parse_address, reachable, show_address, source_for
from xrapp.net.clock import TickClock
from xrapp.net.keys import load_key
from xrapp.net.mail import MailKind
from xrapp.net.messages import Request, Settings
from xrapp.net.refusals import explain_loss, explain_silence, explain_undelivered, listed
from xrapp.net.server import ChildServer
from xrapp.net.session import Session
from xrapp.net.udp import Port, UdpPort, open_socket
from xrapp.tracking.driver import Driver, DriverOptions
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.person import Person
from xrapp.tracking.shared import OWNER_KEY
from xrapp.world.characters.orders import CHANNELS
from xrapp.world.state import Event, State

DEFAULT_ROOM = "main"
JOIN_SECONDS = 10.0
"""How long a joiner waits for a host that is still starting."""

_LEAVE_SECONDS = 2.0


def open_driver(argument: str, options: DriverOptions) -> Driver:
    """Join the room at `extra["join"]` or `argument`, or serve one at `extra["host"]` and join that."""
    extra = options.extra
    join, host = extra.get("join") or argument, extra.get("host")
    if bool(join) == bool(host):
        raise XrappError("Give either --join HOST:PORT to enter a room, or --host PORT to serve one.")
    request, key = make_request(options), load_key(extra.get("key_file"))
    server = None
    if host:
        address = parse_address(str(host), listening=True)
        server = ChildServer(address, key, bool(extra.get("no_key")), request.instance)
        relay = reachable(server.address)
    else:
        relay = parse_address(join)
    session = Session(relay, key, request)
    driver = RoomDriver(session, UdpPort(session, open_socket(source_for(relay))).start(), server)
    try:
        driver.wait_until_joined()
        peer.warm_up()
    except BaseException:
        driver.close()
        raise
    return driver


def make_request(options: DriverOptions) -> Request:
    extra = options.extra
    room = extra.get("room") or DEFAULT_ROOM
    for option, text in (("--name", options.name), ("--room", room)):
        if not messages.is_name(text):
            raise XrappError(
                f"{option} {text[:80]!r} cannot be used. Give 1 to {messages.MAX_NAME} visible characters, "
                "with no space at either end."
            )
    limit = extra.get("max_players")
    return Request(
        room,
        options.name,
        bool(extra.get("observer")),
        hashlib.sha256(options.scene_hash.encode()).hexdigest()[:32],
        _settings(
            messages.DEFAULT_PLAYERS if limit is None else limit, extra.get("closed"), extra.get("hidden")
        ),
        any_name=bool(extra.get("name_is_default")),
        instance=secrets.token_hex(8),
    )


def _settings(max_players: object, closed: object, hidden: object) -> Settings:
    if type(max_players) is not int or not 1 <= max_players <= messages.MAX_PLAYERS:
        raise XrappError(f"A room holds 1 to {messages.MAX_PLAYERS} players, not {max_players!r}.")
    return Settings(max_players, bool(closed), bool(hidden))


class RoomDriver(Driver):
    """The port's thread receives and keeps the link alive. Each tick only shows and sends."""

    changes_past_ticks = False

    def __init__(self, session: Session, port: Port, server: ChildServer | None = None) -> None:
        self.session, self.port, self._server = session, port, server
        self._ticks = TickClock()
        self._stamp = 0.0
        """The tick's time on the port's clock."""
        self._lag = 0.0
        """Seconds by which the tick took place later, as it does while a file or script is caught up on."""
        self._last_read = -math.inf
        self._clock_id: int | None = None
        self._traffic = deque([(port.now(), 0, 0)], maxlen=5)
        self._refusal = ""
        self._is_closed = False

    def wait_until_joined(self, seconds: float = JOIN_SECONDS) -> None:
        session = self.session
        if not self.port.wait_for(lambda: session.is_connected or session.refusal, seconds):
            raise XrappError(explain_silence(session.relay, seconds))
        if not session.is_connected:
            raise XrappError(session.refusal)

    def read(self, frame: Frame) -> None:
        session = self.session
        with self.port.lock:
            self.port.catch_up()
            now = self.port.now()
            self._stamp = now if math.isnan(frame.instant) else self.port.local_time(frame.instant)
            self._lag = now - self._stamp if self._stamp < self._last_read else 0.0
            self._last_read = now
            if self._lag:
                frame.commands += (Command.of("room_lag", seconds=self._lag),)
            # A headset's tick lies in the future, for which no pose has arrived yet.
            frame.peers, frame.shared = session.show(self._ticks.local_time(frame.time, now))
            frame.room_time = session.clock.room_time(self._stamp + self._lag)
            if session.clock.id != self._clock_id:
                self._clock_id = session.clock.id
                frame.commands += (Command.of("room_identity", run=session.run.hex(), clock=self._clock_id),)
            frame.commands += tuple(
                _with_model(command)
                if math.isnan(stamp)
                else replace(command, time=frame.time + stamp - self._stamp)
                for command, stamp in session.take_commands()
            )
            if now - self._traffic[-1][0] >= 0.5:
                self._traffic.append((now, session.bytes_sent, session.bytes_received))
        if session.refusal != self._refusal:
            self._refusal = session.refusal
            if self._refusal:
                warn(f"Joining again has failed so far. {self._refusal}")

    def observe(self, state: State) -> None:
        me = Person(state.me.name) if self.session.request.observer else state.me
        with self.port.lock:
            self.session.share(self._stamp + self._lag, state.time, me, state.shared)
            for event in state.events:
                self._forward(event, me.name, state.time)
            self.port.flush()
        for event in state.events:
            self._warn_of(event, me.name)

    @property
    def unconfirmed(self) -> dict[str, list[str]]:
        with self.port.lock:
            return self.session.outbox.unconfirmed

    def status(self) -> dict[str, Any]:
        session = self.session
        with self.port.lock:
            delays = [each.playout.buffer_delay for each in session.peers.values()]
            (start, sent, received), (end, all_sent, all_received) = self._traffic[0], self._traffic[-1]
            seconds, trip = end - start or math.inf, session.clock.round_trip
            return {
                "room": f"{session.request.room} at {show_address(session.relay)}",
                "connected": session.is_connected,
                "peers": len(session.peers),
                "round_trip_ms": round(1000 * trip, 1) if math.isfinite(trip) else 0.0,
                "loss_percent": round(100 * session.link.loss, 1) if session.link else 100.0,
                "buffer_ms": round(1000 * max(filter(math.isfinite, delays), default=0.0), 1),
                "sent_bytes_per_s": round((all_sent - sent) / seconds),
                "received_bytes_per_s": round((all_received - received) / seconds),
                "dropped_messages": session.inbox.dropped + session.outbox.dropped,
                "invalid_datagrams": session.malformed,
            }

    def close(self) -> None:
        """Deliver the last messages, then leave."""
        if self._is_closed:
            return
        self._is_closed = True
        session = self.session
        with self.port.lock:
            session.send_receipts()
            self.port.flush()
        self.port.wait_for(lambda: session.is_drained or session.link is None, _LEAVE_SECONDS)
        with self.port.lock:
            session.leave()
            self.port.flush()
        self.port.close()
        if self._server:
            self._server.close()
        for name, labels in self.unconfirmed.items():
            warn(f"The run is over, and {name} has not confirmed these marks and messages: {listed(labels)}.")

    def _forward(self, event: Event, my_name: str, tick_time: float) -> None:
        data, session = event.data, self.session
        if data.get(OWNER_KEY, data.get("person", my_name)) != my_name:
            return
        time = tick_time if math.isnan(event.time) else event.time
        stamp = self._stamp + (self._lag if time == tick_time else time - tick_time)
        if event.name == "message_sent":
            session.post(MailKind.MESSAGE, data.get("topic", ""), data.get("data"), stamp, time)
        elif event.name == "room_changed":
            old = session.request.settings._asdict()
            session.change_settings(_settings(**{key: data.get(key, old[key]) for key in old}))
        elif "person" in data:
            for key, value in _changed_values(event).items():
                session.set_value(key, value, stamp)
            session.post(
                MailKind.MARK if event.name == "mark" else MailKind.EVENT, event.name, data, stamp, time
            )

    def _warn_of(self, event: Event, my_name: str) -> None:
        if event.name == "room_status" and "person" not in (data := event.data) and not data["connected"]:
            warn(explain_loss(self.session.relay, is_closed=data.get("reason") == "closed"))
        elif event.name == "undelivered" and (text := explain_undelivered(event.data, my_name)):
            warn(text)


def _with_model(command: Command) -> Command:
    """Add the file of a peer's prop, if the current folder has one of that name. No other folder is read."""
    look = command.arguments.get("look") if command.name == "room_prop" else None
    name = look.get("model") if isinstance(look, dict) else None
    if isinstance(name, str):
        for path in Path.cwd().iterdir():
            if path.suffix.lower() in (".glb", ".gltf") and folded(path.name) == folded(name):
                return Command.of(command.name, **command.arguments, file=str(path))
    return command


def _changed_values(event: Event) -> dict[str, Any]:
    """Return what one of our own events changes of all that the room holds for those who come later."""
    data = event.data
    del data["person"]
    if event.name == "character_added":
        return {f"{values.CHARACTER}spec/{data['name']}": data}
    if event.name == "character_directed":
        return {f"{values.CHARACTER}{data['channel']}/{data['name']}": data["order"]}
    if event.name == "character_removed":
        return {f"{values.CHARACTER}{part}/{data['name']}": None for part in ("spec", *CHANNELS)}
    if event.name not in ("shared", "prop_added", "prop_removed"):
        return {}
    if event.name == "shared":
        return {values.SHARED + key: value for key, value in data.items()}
    key = f"{values.PROP}{data.pop('id', '')}"
    return {key: data if event.name == "prop_added" else None}
