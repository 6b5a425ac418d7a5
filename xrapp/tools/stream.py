"""`xrapp stream`: a marker file, served as a Vicon server would serve a live stage."""

import select
import socket
import struct
import threading
import time
from dataclasses import dataclass, field

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.markers import datastream as wire
from xrapp.formats.markers.axes import TO_Y_UP
from xrapp.formats.markers.datastream import Block, Fields, WireError
from xrapp.formats.markers.sorting import turn_rotations
from xrapp.net.addresses import show_address
from xrapp.net.wire import Address
from xrapp.spatial import quat
from xrapp.tracking.trial import Trial, label_of, subject_of

MAX_CLIENTS = 32
_MAX_REQUEST = 1 << 16
_MAX_BACKLOG = 1 << 18
_RADIUS_MM = 7.0
_TO_VICON = TO_Y_UP["Z"] * 1000
_OFFERED = set(Block) - {Block.CONTENTS, Block.APPLICATION_INFO}


class TrialBlocks:
    """A trial's frames as DataStream blocks. Markers without a subject go under the trial's name."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        owners = [subject_of(name) or trial.name.replace(":", "_") for name in trial.names]
        self._ids = {name: i for i, name in enumerate(dict.fromkeys([*owners, *trial.body_names]), 1)}
        self._points = np.zeros(len(owners), wire.LABELLED_POINT)
        self._points["subject"] = [self._ids[owner] for owner in owners]
        self._points["marker"] = self._points["trajectory"] = np.arange(1, len(owners) + 1)
        self._points["radius"] = _RADIUS_MM
        self._lasting = [(Block.STREAM_INFO, struct.pack("<q", round(wire.CLOCK_HZ / trial.rate)))]
        self._lasting += [(Block.SUBJECT_INFO, self._describe(name)) for name in self._ids]

    def frame(self, number: int) -> list[tuple[Block, bytes]]:
        """Return the blocks of a frame. The numbers go on rising while the trial repeats."""
        frame = self._trial.marker_frame(number % len(self._trial))
        self._points["position"] = frame.positions @ _TO_VICON
        seen = self._points[np.isfinite(frame.positions[:, 0])]
        loose = np.zeros(len(frame.unlabelled), wire.UNLABELLED_POINT)
        loose["position"], loose["radius"] = frame.unlabelled @ _TO_VICON, _RADIUS_MM
        loose["trajectory"] = len(self._points) + 1 + np.arange(len(loose))
        blocks = [
            *self._lasting,
            (Block.FRAME_INFO, struct.pack("<I", number & 0xFFFFFFFF)),
            (Block.LABELLED, struct.pack("<I", len(seen)) + seen.tobytes()),
            (Block.UNLABELLED, struct.pack("<I", len(loose)) + loose.tobytes()),
        ]
        for name, pose in zip(frame.body_names, frame.bodies.astype(np.float64)):
            if np.isfinite(pose).all():
                matrix = quat.to_matrix(turn_rotations(pose[3:], TO_Y_UP["Z"].T))
                body = struct.pack("<III12d", self._ids[name], 1, 1, *pose[:3] @ _TO_VICON, *matrix.ravel())
                blocks.append((Block.SEGMENTS, body))
        return blocks

    def _describe(self, name: str) -> bytes:
        """Return a subject of one segment, which carries all its markers."""
        own = self._points["marker"][self._points["subject"] == self._ids[name]].tolist()
        return (
            struct.pack("<I", self._ids[name])
            + _text(name)
            + wire.counted([struct.pack("<II24x", 0, 1) + _text(name)])
            + wire.counted(struct.pack("<I", i) + _text(label_of(self._trial.names[i - 1])) for i in own)
            + wire.counted(struct.pack("<II", i, 1) for i in own)
        )


@dataclass
class _Client:
    outgoing: bytearray
    incoming: bytearray = field(default_factory=bytearray)
    wanted: set[int] = field(default_factory=set)
    streaming: bool = False
    asked: bool = False


class StreamServer:
    """Plays a trial in real time to every client. One that reads too slowly misses frames."""

    def __init__(self, trial: Trial, address: Address, repeat: bool = True) -> None:
        """The trial waits for the first client. Without `repeat` it is played once."""
        self._trial, self._blocks, self._repeat = trial, TrialBlocks(trial), repeat
        self._clients: dict[socket.socket, _Client] = {}
        self.stopping = threading.Event()
        family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        try:
            self._listener = socket.create_server(address, family=family)
        except OSError as error:
            raise XrappError(
                f"Cannot listen on {show_address(address)}: {error.strerror}. Choose a free port above "
                "1023, as in --listen 8801, and give the same port to the client: vicon:127.0.0.1:8801."
            ) from None
        self._listener.setblocking(False)
        self.address: Address = self._listener.getsockname()[:2]

    def serve(self) -> None:
        """Run until the trial is over or `stopping` is set."""
        start, number = time.perf_counter(), 0
        try:
            while not self.stopping.is_set() and (self._repeat or number < len(self._trial)):
                late = time.perf_counter() - start - number / self._trial.rate
                self._exchange(min(max(-late, 0.0), 0.1))
                listening = [each for each in self._clients.values() if each.streaming or each.asked]
                if late > 0.5 or not (number or listening):
                    start = time.perf_counter() - number / self._trial.rate
                elif late >= 0:
                    self._send_frame(number, listening)
                    number += 1
            self._exchange(0.0)
        finally:
            for each in (*self._clients, self._listener):
                each.close()

    def _send_frame(self, number: int, listening: list[_Client]) -> None:
        blocks = self._blocks.frame(number) if listening else []
        for client in listening:
            if len(client.outgoing) < _MAX_BACKLOG:
                client.outgoing += wire.packet(
                    wire.block(*each) for each in blocks if each[0] in client.wanted
                )
                client.asked = False

    def _exchange(self, seconds: float) -> None:
        writing = [link for link, client in self._clients.items() if client.outgoing]
        readable, writable, _ = select.select([self._listener, *self._clients], writing, [], seconds)
        for link in dict.fromkeys(readable + writable):
            try:
                if link is self._listener:
                    self._accept()
                    continue
                if link in readable:
                    self._listen(link, self._clients[link])
                if link in writable:
                    del self._clients[link].outgoing[: link.send(self._clients[link].outgoing)]
            except BlockingIOError:
                pass
            except (OSError, WireError):
                if self._clients.pop(link, None):
                    link.close()

    def _accept(self) -> None:
        link, _ = self._listener.accept()
        if len(self._clients) >= MAX_CLIENTS:
            return link.close()
        self._clients[link] = _Client(
            bytearray(wire.packet([wire.block(Block.OBJECT_ENUMS, wire.id_list(_OFFERED))]))
        )
        link.setblocking(False)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _listen(self, link: socket.socket, client: _Client) -> None:
        data = link.recv(_MAX_REQUEST)
        if not data:
            raise ConnectionResetError
        client.incoming += data
        for blocks in wire.take_packets(client.incoming, _MAX_REQUEST):
            for body in blocks.get(Block.OBJECT_ENUMS, []):
                client.wanted = wire.read_ids(Fields(body))
            for body in blocks.get(Block.REQUEST_FRAME, []):
                client.streaming = body[:1] == b"\1"
            client.asked |= Block.REQUEST_FRAME in blocks or Block.REQUEST_NEXT_FRAME in blocks


def _text(text: str) -> bytes:
    return struct.pack("<I", len(text.encode())) + text.encode()
