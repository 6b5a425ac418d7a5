"""`vicon:HOST[:PORT]`: markers and rigid bodies from Nexus, Tracker, Shogun or `xrapp stream`."""

import socket

import numpy as np

from xrapp.formats.markers import datastream as wire
from xrapp.formats.markers.datastream import Block, Fields, WireError
from xrapp.spatial import quat
from xrapp.tracking.driver import Driver, DriverOptions
from xrapp.tracking.markers import MarkerFrame

from .stage_client import (
    MAX_POINTS,
    PATIENCE_SECONDS,
    POLL_SECONDS,
    StageDriver,
    check_names,
    stage_address,
    to_stage_space,
)

_LASTING = {Block.STREAM_INFO, Block.SUBJECT_INFO, Block.APPLICATION_INFO}
_WANTED = _LASTING | {Block.FRAME_INFO, Block.LABELLED, Block.UNLABELLED, Block.SEGMENTS, Block.CONTENTS}


def open_driver(argument: str, options: DriverOptions) -> Driver:
    return ViconDriver(stage_address(argument, wire.PORT))


class ViconDriver(StageDriver):
    device = "vicon"
    advice = "Check the address and the firewall, and that the Vicon program is live or playing."

    def session(self) -> None:
        decoder, received = Decoder(), bytearray()
        with socket.create_connection(self.address, PATIENCE_SECONDS) as server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server.settimeout(POLL_SECONDS)
            while self.carry_on():
                try:
                    data = server.recv(1 << 18)
                except TimeoutError:
                    continue
                if not data:
                    raise ConnectionResetError
                received += data
                for blocks in wire.take_packets(received):
                    if Block.OBJECT_ENUMS in blocks:
                        server.sendall(_request(wire.read_ids(Fields(blocks[Block.OBJECT_ENUMS][0]))))
                    if (frame := decoder.decode(blocks)) is not None:
                        self.deliver(frame)


class Decoder:
    """Turns one connection's packets into frames. It remembers what a server sends only on a change."""

    def __init__(self) -> None:
        self._blocks: dict[int, list[bytes]] = {}
        self._read_subjects([])

    def decode(self, blocks: dict[int, list[bytes]]) -> MarkerFrame | None:
        """Return the packet's frame, if it holds one."""
        kept, has_frame = set(map(int, _LASTING)), Block.FRAME_INFO in blocks
        for body in blocks.get(Block.CONTENTS, [])[:1]:
            fields = Fields(body)
            counts = dict(fields.array(np.dtype(("<u4", 2))).tolist())
            kept = {kind for kind in kept if counts.get(kind) != 0} | wire.read_ids(fields)
        subjects = self._blocks.get(Block.SUBJECT_INFO, [])
        self._blocks = {kind: bodies for kind, bodies in self._blocks.items() if kind in kept}
        self._blocks |= {kind: bodies for kind, bodies in blocks.items() if kind in _WANTED}
        if self._blocks.get(Block.SUBJECT_INFO, []) != subjects:
            self._read_subjects(self._blocks.get(Block.SUBJECT_INFO, []))
        if not has_frame or Block.STREAM_INFO not in self._blocks:
            return None
        (period,) = self._fields(Block.STREAM_INFO)[0].unpack("q")
        if period <= 0:
            raise WireError("its frame period is not positive")
        positions = np.full((len(self._names) + 1, 3), np.nan)
        for fields in self._fields(Block.LABELLED):
            points = fields.array(wire.LABELLED_POINT)
            keys = zip(points["subject"].tolist(), points["marker"].tolist())
            positions[[self._rows.get(key, -1) for key in keys]] = points["position"]
        loose = [each.array(wire.UNLABELLED_POINT)["position"] for each in self._fields(Block.UNLABELLED)]
        bodies = self._read_bodies()
        frame = MarkerFrame(
            self._fields(Block.FRAME_INFO)[0].u32() * period / wire.CLOCK_HZ,
            self._names,
            positions[:-1],
            np.concatenate([np.empty((0, 3)), *loose]),
            tuple(bodies),
            np.array(list(bodies.values())),
        )
        is_y_up = self._blocks.get(Block.APPLICATION_INFO, [b""])[0][:1] == b"\1"
        return to_stage_space(frame, "Y" if is_y_up else "Z", 0.001)

    def _fields(self, kind: Block) -> list[Fields]:
        return [Fields(body) for body in self._blocks.get(kind, [])]

    def _read_subjects(self, bodies: list[bytes]) -> None:
        markers: dict[tuple[int, int], str] = {}
        self._roots: dict[int, tuple[int, str]] = {}
        """Each subject's root segment and name."""
        self._posed: set[int] = set()
        for fields in map(Fields, bodies[: MAX_POINTS + 1]):
            subject, name = fields.u32(), fields.counted_text()
            for _ in range(fields.u32()):
                parent, segment = fields.unpack("II24x")
                fields.counted_text()
                if parent == 0 or subject not in self._roots:
                    self._roots[subject] = (segment, name)
            for _ in range(fields.u32()):
                marker, label = fields.u32(), fields.counted_text()
                markers[subject, marker] = f"{name}:{label}" if name else label
                check_names([markers[subject, marker]])
        check_names([name for _, name in self._roots.values()])
        self._names = check_names(list(markers.values()))
        self._rows = {key: row for row, key in enumerate(markers)}

    def _read_bodies(self) -> dict[str, list[float]]:
        """Return the root pose of each subject that the server has ever solved."""
        poses = {}
        for fields in self._fields(Block.SEGMENTS):
            subject, segments = fields.u32(), fields.array(wire.SEGMENT_POSE)
            if subject in self._roots:
                for each in segments[segments["segment"] == self._roots[subject][0]][:1]:
                    poses[subject] = [*each["position"], *quat.from_matrix(each["rotation"])]
        self._posed |= set(poses)
        return {self._roots[each][1]: poses.get(each, [np.nan] * 7) for each in sorted(self._posed)}


def _request(offered: set[int]) -> bytes:
    wanted = wire.block(Block.OBJECT_ENUMS, wire.id_list(offered & _WANTED))
    return wire.packet([wanted]) + wire.packet([wire.block(Block.REQUEST_FRAME, b"\1")])
