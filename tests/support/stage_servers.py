"""Stand-ins for Motive and QTM, and a server that sends whatever a test gives it. All on loopback."""

import select
import socket
import struct
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
from scipy.spatial.transform import Rotation

from xrapp.tools.stream import StreamServer
from xrapp.tracking.frame import Frame
from xrapp.tracking.trial import Trial

Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
"""From our axes to a Z-up stage's."""


def sample_trial(frames=400):
    """Two subjects with a gap, loose points that come and go, and a rigid body that is lost once."""
    random = np.random.default_rng(5)
    positions = random.uniform(-2, 2, (frames, 5, 3))
    positions[::3, 1] = np.nan
    unlabelled = random.uniform(-2, 2, (frames, 2, 3))
    unlabelled[::2, 0] = np.nan
    bodies = np.hstack([random.uniform(-2, 2, (frames, 3)), Rotation.random(frames, 1).as_quat()])[:, None]
    bodies[5::7] = np.nan
    names = ("Zoë:LKNE", "Zoë:RKNE", "Zoë:C7", "Wand:tip", "Wand:end")
    return Trial("sample", 200.0, names, positions, unlabelled, body_names=("Wand",), bodies=bodies)


def collect(driver, until, seconds=20):
    """Tick a driver until `until(marker frames, statuses)`. Return both lists."""
    frames, statuses, end = [], [], time.perf_counter() + seconds
    while not until(frames, statuses):
        assert time.perf_counter() < end, (len(frames), statuses, driver.status())
        tick = Frame(0.0)
        driver.read(tick)
        frames += tick.markers
        statuses += [each.arguments["status"] for each in tick.commands if each.name == "device_status"]
        time.sleep(0.005)
    return frames, statuses


@contextmanager
def vicon_server(trial, port=0, repeat=True):
    server = StreamServer(trial, ("127.0.0.1", port), repeat)
    thread = threading.Thread(target=server.serve)
    thread.start()
    try:
        yield server
    finally:
        server.stopping.set()
        thread.join()


class StandIn:
    def __init__(self, link):
        self.link, self.address = link, link.getsockname()
        self.stopping, self.paused = threading.Event(), False
        self.extra = []
        """Bytes to send as they are, before the next frame."""
        self._thread = threading.Thread(target=self.serve)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *error):
        self.stopping.set()
        self._thread.join()
        self.link.close()


class TcpStandIn(StandIn):
    def __init__(self, port=0):
        super().__init__(socket.create_server(("127.0.0.1", port)))

    def serve(self):
        while not self.stopping.is_set():
            if select.select([self.link], [], [], 0.02)[0]:
                with self.link.accept()[0] as client, suppress(OSError):
                    client.settimeout(2)
                    self.talk(client)


class CannedServer(TcpStandIn):
    """Sends each client the same bytes, and then nothing."""

    def __init__(self, data):
        super().__init__()
        self.data = data

    def talk(self, client):
        client.sendall(self.data)
        while not self.stopping.is_set():
            if select.select([client], [], [], 0.02)[0] and not client.recv(4096):
                return


def qtm_packet(kind, body):
    return struct.pack("<II", 8 + len(body), kind) + body


class Qtm(TcpStandIn):
    def __init__(self, trial, port=0, up="+Z"):
        super().__init__(port)
        self.trial, self.up = trial, up
        self.refusals = {}
        """The error with which it answers a command, by the command's first word."""

    def talk(self, client):
        client.sendall(qtm_packet(1, b"QTM RT Interface connected\0"))
        number = None
        while not self.stopping.is_set():
            if select.select([client], [], [], 1 / self.trial.rate)[0]:
                header = client.recv(8, socket.MSG_WAITALL)
                if len(header) < 8:
                    return
                size = struct.unpack("<II", header)[0]
                word, _, rest = client.recv(size - 8, socket.MSG_WAITALL)[:-1].partition(b" ")
                if word in self.refusals:
                    client.sendall(qtm_packet(0, self.refusals[word] + b"\0"))
                elif word == b"version":
                    client.sendall(qtm_packet(1, b"Version set to " + rest + b"\0"))
                elif word == b"getparameters":
                    client.sendall(qtm_packet(2, self.settings().encode() + b"\0"))
                elif word == b"streamframes":
                    number = 0
            if number is not None and not self.paused:
                while self.extra:
                    client.sendall(self.extra.pop(0))
                client.sendall(self.frame(number))
                number += 1

    def settings(self):
        labels = "".join(f"<Label><Name>{name}</Name></Label>" for name in self.trial.names)
        bodies = "".join(f"<Body><Name>{name}</Name></Body>" for name in self.trial.body_names)
        return (
            f"<QTM_Parameters_Ver_1.19><The_3D><AxisUpwards>{self.up}</AxisUpwards>{labels}</The_3D>"
            f"<The_6D>{bodies}</The_6D></QTM_Parameters_Ver_1.19>"
        )

    def frame(self, number):
        frame = self.trial.marker_frame(number % len(self.trial))
        turn = Z_UP if self.up == "+Z" else np.eye(3)
        bodies = []
        for pose in frame.bodies:
            seen = np.isfinite(pose).all()
            matrix = turn @ Rotation.from_quat(pose[3:]).as_matrix() @ turn.T if seen else np.full(9, np.nan)
            bodies.append(struct.pack("<12f", *turn @ pose[:3] * 1000, *matrix.T.ravel()))
        parts = {
            1: [struct.pack("<3f", *turn @ point * 1000) for point in frame.positions],
            99: [b"a part from a later version"],
            2: [struct.pack("<3fi", *turn @ point * 1000, 7) for point in frame.unlabelled],
            5: bodies,
        }
        if self.is_plain:
            del parts[99]
        body = b"".join(qtm_packet(k, struct.pack("<I4x", len(v)) + b"".join(v)) for k, v in parts.items())
        return qtm_packet(
            3, struct.pack("<qII", round(number / self.trial.rate * 1e6), number, len(parts)) + body
        )

    is_plain = True


def natnet_message(kind, body):
    return struct.pack("<HH", kind, len(body)) + body


class Motive(StandIn):
    """Unicast. Each subject is a marker set, and a rigid body or a skeleton.

    It announces `version`. It sends `layout` if one is given, as by multicast, and else what the client's
    greeting asks for. A layout after 4.5 is made up: it has one more section.
    """

    def __init__(self, trial, port=0, version=(4, 1), up=1, layout=None):
        link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        link.bind(("127.0.0.1", port))
        super().__init__(link)
        self.trial, self.announced, self.up, self.changed = trial, version, up, False
        self.version, self._obeys = layout or version, layout is None

    def serve(self):
        client, number = None, 0
        while not self.stopping.is_set():
            if select.select([self.link], [], [], 1 / self.trial.rate)[0]:
                with suppress(ConnectionResetError):
                    data, sender = self.link.recvfrom(4096)
                    answer = {0: self.greeting, 2: self.up_axis, 4: self.models}.get(data[0])
                    if data[0] == 0 and self._obeys and any(asked := tuple(data[4:][265:267])):
                        self.version = min(self.announced, asked)
                    if answer:
                        client = sender
                        self.link.sendto(answer(), client)
            elif client and not self.paused:
                while self.extra:
                    self.link.sendto(self.extra.pop(0), client)
                self.link.sendto(self.frame(number), client)
                number += 1

    def greeting(self):
        return natnet_message(
            1, struct.pack("<256s4xBB2xQH?4x", b"Motive", *self.announced, 10**7, 1511, False)
        )

    def up_axis(self):
        return natnet_message(3, struct.pack("<i", self.up))

    def models(self):
        self.changed = False
        items = []
        for number, name in enumerate(self.trial.subjects, 1):
            labels = [label.encode() + b"\0" for label in self.trial.subject(name).names]
            title = name.encode() + b"\0"
            body = title + struct.pack("<Ii12x", number, -1) + bytes(16 * (self.version >= (4, 2)))
            body += struct.pack("<I", len(labels)) + bytes(16 * len(labels))
            body += b"".join(labels) if self.version >= (4, 0) else b""
            is_body = name in self.trial.body_names
            items.append((1, body) if is_body else (2, title + struct.pack("<II", number, 1) + body))
            items.append((0, title + struct.pack("<I", len(labels)) + b"".join(labels)))
        items.append((5, b"Camera\0" + bytes(28)))
        items += [(7, b"IMU\0" + bytes(9)), (8, b"GPIO\0" + bytes(8))] * (self.version >= (4, 5))
        sized = self.version >= (4, 1)
        listed = (
            struct.pack("<I", kind) + struct.pack("<I", len(each)) * sized + each for kind, each in items
        )
        return natnet_message(5, struct.pack("<I", len(items)) + b"".join(listed))

    def frame(self, number):
        frame = self.trial.marker_frame(number % len(self.trial))
        turn, sized = Z_UP if self.up == 2 else np.eye(3), self.version >= (4, 1)

        def section(items):
            joined = b"".join(items)
            return struct.pack("<I", len(items)) + struct.pack("<I", len(joined)) * sized + joined

        def pose(name, values):
            seen, values = np.isfinite(values).all(), np.nan_to_num(values)
            number = self.trial.subjects.index(name) + 1
            return struct.pack(
                "<I8fH", number, *turn @ values[:3], *turn @ values[3:6], values[6], 0, int(seen)
            )

        markers, counts = [], {}
        for name, point in zip(frame.names, frame.positions):
            model = self.trial.subjects.index(name.split(":")[0]) + 1
            counts[model] = counts.get(model, 0) + 1
            flags = 10 if np.isfinite(point).all() else 13
            place = turn @ np.nan_to_num(point, nan=0.5)
            markers.append(struct.pack("<I4fHf", model << 16 | counts[model], *place, 0.014, flags, 0))
        markers += [struct.pack("<I4fHf", 50007, *turn @ each, 0.014, 18, 0) for each in frame.unlabelled]
        plate = struct.pack("<III2f", 1, 1, 2, 0.5, 0.5)
        sections = [[], [], [pose(*each) for each in zip(frame.body_names, frame.bodies)]]
        sections += [[struct.pack("<II", 1, 1) + bytes(38)], *[[]] * sized, markers, [plate], []]
        if self.version >= (4, 5):  # IMU and GPIO, which most stages leave empty.
            sections += [[bytes(range(46))], [bytes(range(14))]] if number % 4 == 0 else [[], []]
        sections += [[]] * (self.version > (4, 5))
        ending = struct.pack("<8xd24x", number / self.trial.rate) + bytes(8 * sized)
        ending += struct.pack("<H4x", 2 * self.changed)
        return natnet_message(7, struct.pack("<I", number) + b"".join(map(section, sections)) + ending)
