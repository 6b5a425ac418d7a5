"""`qualisys:HOST[:PORT]`: markers and rigid bodies from QTM, through Qualisys's own `qtm-rt`."""

import asyncio
import struct
from collections.abc import Callable
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from qtm_rt import QRTConnection, QRTEvent
from qtm_rt.protocol import QTMProtocol

from xrapp.formats.markers.axes import TO_Y_UP
from xrapp.formats.markers.datastream import Fields, WireError
from xrapp.spatial import quat
from xrapp.tracking.driver import Driver, DriverOptions
from xrapp.tracking.markers import MarkerFrame

from .stage_client import (
    PATIENCE_SECONDS,
    POLL_SECONDS,
    RefusalError,
    StageDriver,
    check_names,
    stage_address,
    to_stage_space,
)

PORT = 22223
VERSION = "1.19"
"""It has all that is needed here, and older QTMs refuse the newest."""
MAX_PACKET = 4 << 20

_ERROR, _TEXT_PACKETS, _DATA, _NO_MORE_DATA, _EVENT = 0, (1, 2), 3, 4, 6
_LONGEST_REFUSAL = 200
_COMPONENTS = {1: "3d", 2: "3dnolabels", 5: "6d"}
_NEW_LABELS = (QRTEvent.EventConnected, QRTEvent.EventRTfromFileStarted, QRTEvent.EventCameraSettingsChanged)


class _Setup(NamedTuple):
    names: tuple[str, ...]
    body_names: tuple[str, ...]
    up: str


def open_driver(argument: str, options: DriverOptions) -> Driver:
    return QualisysDriver(stage_address(argument, PORT))


class QualisysDriver(StageDriver):
    device = "qualisys"
    advice = (
        "Check the address and the firewall, and that QTM is previewing, capturing or playing in real time."
    )

    def session(self) -> None:
        asyncio.run(self._watch())

    async def _watch(self) -> None:
        faults: list[Exception] = []
        task = asyncio.create_task(self._stream(faults.append))
        try:
            while self.carry_on() and not faults and not task.done():
                await asyncio.wait([task], timeout=POLL_SECONDS)
            # A task that fails hangs up, and its own error says more than the lost connection does.
            error = task.exception() if task.done() else None
            if faults and not isinstance(error, WireError):
                raise faults[0]
            if error is not None:
                raise error
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def _stream(self, fail: Callable[[Exception], None]) -> None:
        stale = asyncio.Event()
        protocol = _CheckedProtocol(fail, lambda event: stale.set() if event in _NEW_LABELS else None)
        transport, _ = await asyncio.get_running_loop().create_connection(lambda: protocol, *self.address)
        connection = QRTConnection(protocol, 2 * PATIENCE_SECONDS)

        def take(packet: Any) -> None:
            frame = _read_frame(packet, setup)
            if frame is None:
                stale.set()
            else:
                self.deliver(frame)

        try:
            await protocol.set_version(VERSION)
            setup = _read_setup(await connection.get_parameters(["3d", "6d"]))
            await connection.stream_frames("allframes", list(_COMPONENTS.values()), take)
            while await stale.wait():
                stale.clear()
                setup = _read_setup(await connection.get_parameters(["3d", "6d"]))
                await asyncio.sleep(POLL_SECONDS)
        finally:
            transport.abort()


class _CheckedProtocol(QTMProtocol):  # type: ignore[misc]
    """Hands `qtm-rt` whole, known packets only. On its own it buffers without limit, and spins on size 0."""

    def __init__(self, fail: Callable[[Exception], None], on_event: Callable[[Any], None]) -> None:
        super().__init__(on_disconnect=lambda error: fail(ConnectionResetError()), on_event=on_event)
        self._fail = fail
        self._pending = bytearray()

    def data_received(self, data: bytes) -> None:
        self._pending += data
        try:
            while len(self._pending) >= 8:
                size, kind = struct.unpack_from("<II", self._pending)
                if not 8 <= size <= MAX_PACKET:
                    raise WireError(
                        f"a packet claims {size:,} bytes, so this may not be QTM's little-endian port"
                    )
                if len(self._pending) < size:
                    return
                body = _known_part(kind, bytes(self._pending[8:size]))
                del self._pending[:size]
                if body is not None:
                    super().data_received(struct.pack("<II", 8 + len(body), kind) + body)
        except (WireError, RefusalError, struct.error) as error:
            self._fail(WireError("a frame is cut") if isinstance(error, struct.error) else error)
            self._pending.clear()
            self.transport.abort()


def _known_part(kind: int, body: bytes) -> bytes | None:
    """Return what `qtm-rt` can read of a packet, if anything."""
    if kind == _ERROR:
        raise _refusal(body)
    if kind == _EVENT:
        return body if body in [bytes([event.value]) for event in _NEW_LABELS] else None
    if kind != _DATA:
        return body if kind in (*_TEXT_PACKETS, _NO_MORE_DATA) else None
    fields = Fields(body)
    stamp, known = fields.take(12), []
    for _ in range(fields.u32()):
        size, component = fields.unpack("II")
        if size < 8:
            raise WireError("a part of a frame is shorter than its own header")
        content = fields.take(size - 8)
        if component in _COMPONENTS:
            known.append(struct.pack("<II", size, component) + content)
    return stamp + struct.pack("<I", len(known)) + b"".join(known)


def _refusal(body: bytes) -> RefusalError:
    text = body[:_LONGEST_REFUSAL].decode(errors="replace")
    words = "".join(each if each.isprintable() else " " for each in text).strip()
    is_idle = "not available" in words.lower()
    advice = " Start a preview, a capture or real-time playback in QTM." if is_idle else ""
    return RefusalError(f'QTM says "{words}". Still trying.{advice}')


def _read_setup(xml: Any) -> _Setup:
    if not isinstance(xml, bytes) or b"<!ENTITY" in xml:
        raise WireError("its settings are not plain XML")
    try:
        root = ElementTree.fromstring(xml.decode(errors="replace"))
    except (ElementTree.ParseError, ValueError):
        raise WireError("its settings are not plain XML") from None
    names, bodies = (
        check_names([each.findtext("Name", "").strip() for each in root.iterfind(f".//{place}")])
        for place in ("The_3D/Label", "The_6D/Body")
    )
    up = root.findtext(".//The_3D/AxisUpwards", "").strip().removeprefix("+")
    return _Setup(names, bodies, up if up in TO_Y_UP else "Z")


def _read_frame(packet: Any, setup: _Setup) -> MarkerFrame | None:
    """Return a packet's frame, or None if it does not suit the labels."""
    parts = (packet.get_3d_markers(), packet.get_3d_markers_no_label(), packet.get_6d())
    listed: list[list[Any]] = [part[1] if part else [] for part in parts]
    markers, loose, bodies = listed
    if len(markers) not in (0, len(setup.names)) or len(bodies) not in (0, len(setup.body_names)):
        return None
    poses = np.full((len(setup.body_names), 7), np.nan)
    if bodies:
        poses[:, :3] = [position for position, _ in bodies]
        by_column = np.array([rotation.matrix for _, rotation in bodies]).reshape(-1, 3, 3)
        poses[:, 3:] = quat.from_matrix(by_column.swapaxes(1, 2))
    positions = np.array(markers) if markers else np.full((len(setup.names), 3), np.nan)
    unlabelled = np.array([point[:3] for point in loose])
    frame = MarkerFrame(packet.timestamp / 1e6, setup.names, positions, unlabelled, setup.body_names, poses)
    return to_stage_space(frame, setup.up, 0.001)
