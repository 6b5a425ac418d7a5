"""The three stage drivers, against stand-in servers on loopback and their makers' own clients."""

import asyncio
import json
import re
import socket
import struct
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np
import pytest
import qtm_rt
import vicon_sdk
from hypothesis import given
from hypothesis import strategies as st
from requirements import need_module
from scipy.spatial.transform import Rotation
from stage_servers import (
    Z_UP,
    CannedServer,
    Motive,
    Qtm,
    collect,
    natnet_message,
    qtm_packet,
    sample_trial,
    vicon_server,
)

from xrapp.errors import XrappError
from xrapp.formats.markers import datastream as wire
from xrapp.formats.markers.datastream import Block, WireError
from xrapp.formats.markers.files import write_trial
from xrapp.tools.stream import TrialBlocks
from xrapp.tracking.driver import DriverOptions
from xrapp.tracking.registry import open_driver
from xrapp_drivers import stage_client
from xrapp_drivers.natnet import packets
from xrapp_drivers.vicon import Decoder

pytestmark = pytest.mark.filterwarnings("ignore::xrapp.errors.XrappWarning")

TRIAL = sample_trial()
SERVERS = {"vicon": vicon_server, "natnet": Motive, "qualisys": Qtm}
CLOSE = {"atol": 1e-6, "rtol": 0}
"""A micrometre."""


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(stage_client, "PATIENCE_SECONDS", 0.8)
    monkeypatch.setattr(stage_client, "RETRY_SECONDS", 0.05)


def connect(name, server):
    return closing(open_driver(name, f"127.0.0.1:{server.address[1]}", DriverOptions()))


def some(count):
    return lambda frames, statuses: len(frames) >= count


def status(*wanted):
    return lambda frames, statuses: set(wanted) & set(statuses)


def check_frames(frames, trial=TRIAL):
    for frame in frames:
        index = np.nanargmin(np.linalg.norm(trial.positions[:, 0] - frame.positions[0], axis=1))
        truth = trial.marker_frame(index)
        assert (frame.names, frame.body_names) == (truth.names, truth.body_names)
        np.testing.assert_allclose(frame.positions, truth.positions, **CLOSE)
        np.testing.assert_allclose(frame.unlabelled, truth.unlabelled, **CLOSE)
        np.testing.assert_allclose(frame.bodies[:, :3], truth.bodies[:, :3], **CLOSE)
        sign = np.sign(np.sum(frame.bodies[:, 3:] * truth.bodies[:, 3:]))
        np.testing.assert_allclose(frame.bodies[:, 3:] * sign, truth.bodies[:, 3:], **CLOSE)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("vicon", {}),
        ("qualisys", {}),
        ("qualisys", {"up": "+Y"}),
        *(("natnet", {"version": each, "layout": each}) for each in [(3, 0), (3, 1), (4, 0), (4, 1), (4, 2)]),
        *(("natnet", {"version": (4, 5), "layout": each}) for each in [(4, 5), (4, 0), None]),
        ("natnet", {"version": (4, 0)}),
        ("natnet", {"version": (4, 2)}),
        ("natnet", {"version": (4, 6), "layout": (4, 5)}),
        ("natnet", {"version": (5, 0)}),
        ("natnet", {"up": 2}),
    ],
)
def test_driver_delivers_every_frame_in_our_conventions(name, settings):
    with SERVERS[name](TRIAL, **settings) as server, connect(name, server) as driver:
        frames, statuses = collect(driver, some(30))
        assert driver.status()[name] == "streaming"
    check_frames(frames)
    np.testing.assert_allclose(np.diff([frame.time for frame in frames]), 1 / TRIAL.rate, atol=1e-6)
    assert statuses == ["streaming"]


@pytest.mark.parametrize("mode", [0, 1, 2], ids=["pull", "prefetch", "push"])
def test_vicons_own_sdk_reads_the_stream(mode):
    need_module("motioncapture")
    with vicon_server(TRIAL) as server:
        command = [sys.executable, vicon_sdk.__file__, f"127.0.0.1:{server.address[1]}", str(mode), "40"]
        output = subprocess.run(command, capture_output=True, check=True, timeout=60).stdout
    for got in json.loads(output.splitlines()[-1])[10:]:
        truth = TRIAL.marker_frame((got["number"] - 1) % len(TRIAL))
        assert got["rate"] == TRIAL.rate
        points = [got["markers"][name] or [np.nan] * 3 for name in truth.names]
        np.testing.assert_allclose(np.array(points) @ Z_UP / 1000, truth.positions, **CLOSE)
        np.testing.assert_allclose(np.array(got["unlabelled"]) @ Z_UP / 1000, truth.unlabelled, **CLOSE)
        position, rotation = got["bodies"]["Wand"]
        assert (position is None) == np.isnan(truth.bodies[0, 0])
        if position:
            np.testing.assert_allclose(np.array(position) @ Z_UP / 1000, truth.bodies[0, :3], **CLOSE)
            turned = Z_UP.T @ Rotation.from_quat(rotation).as_matrix() @ Z_UP
            np.testing.assert_allclose(turned, Rotation.from_quat(truth.bodies[0, 3:]).as_matrix(), **CLOSE)


def test_qualisys_own_client_reads_the_stand_in():
    async def read(port):
        connection, got = await qtm_rt.connect("127.0.0.1", port), []
        assert b"Wand:tip" in await connection.get_parameters(["3d"])
        await connection.stream_frames(components=["3d", "3dnolabels", "6d"], on_packet=got.append)
        while len(got) < 10:
            await asyncio.sleep(0.01)
        connection.disconnect()
        return got

    with Qtm(TRIAL) as server:
        for packet in asyncio.run(asyncio.wait_for(read(server.address[1]), 20)):
            points = np.array(packet.get_3d_markers()[1]) @ Z_UP / 1000
            np.testing.assert_allclose(points, TRIAL.positions[packet.framenumber], **CLOSE)


@pytest.mark.parametrize("version", [(3, 0), (4, 0), (4, 1), (4, 2)])
def test_an_independent_parser_reads_the_motive_stand_in(version):
    natnet = need_module("natnet")
    with Motive(TRIAL, version=version) as server:
        frame, models = (natnet.packet_buffer.PacketBuffer(x[4:]) for x in (server.frame(1), server.models()))
    frame = natnet.DataFrame.read_from_buffer(frame, natnet.Version(*version))
    models = natnet.DataDescriptions.read_from_buffer(models, natnet.Version(*version))
    np.testing.assert_allclose([each.pos for each in frame.labeled_markers[:5]], TRIAL.positions[1], **CLOSE)
    assert frame.suffix.timestamp == 1 / TRIAL.rate
    assert [each.name for each in (*models.skeletons, *models.rigid_bodies)] == ["Zoë", "Wand"]


def captured_payloads(path):
    """Yield the UDP payloads in a pcapng file of Ethernet frames."""
    data, at = path.read_bytes(), 0
    while at < len(data):
        kind, size = struct.unpack_from("<II", data, at)
        if kind == 6:
            ip = data[at + 28 + 14 : at + 28 + struct.unpack_from("<I", data, at + 20)[0]]
            if ip[0] >> 4 == 4 and ip[9] == 17:
                yield ip[(ip[0] & 15) * 4 + 8 :]
        at += size


def test_real_natnet_packets_decode_to_what_optitracks_client_printed(data):
    folder = data / "natnet"
    server = packets.read_server(packets.split((folder / "serverinfo_packet_v3.bin").read_bytes())[1])
    assert server == ((3, 0), ("239.255.42.99", 1511))
    models = packets.read_models(packets.split((folder / "modeldef_packet_v3.bin").read_bytes())[1], (3, 0))
    assert models.names == tuple(f"RaceQuad:Marker{i}" for i in range(1, 6))
    frames = {
        struct.unpack_from("<I", payload, 4)[0]: packets.read_frame(
            packets.split(payload)[1], (3, 0), models
        )[0]
        for payload in captured_payloads(folder / "traffic.pcapng")
        if payload[:2] == b"\7\0"
    }
    assert len(frames) == 518
    compared = 0
    for text in (folder / "SampleClient_output.txt").read_text("utf-8").split("FrameID : ")[1:]:
        frame = frames.get(int(text.split()[0]))
        if frame is None:
            continue
        assert frame.time == pytest.approx(float(text.split()[3]), abs=0.00501)
        assert frame.body_names == ("RaceQuad",)
        assert "\t".join(f"{x:.2f}" for x in frame.bodies[0]) in text or "Valid=0" in text
        loose = iter(frame.unlabelled)
        for model, marker, hidden, printed in re.findall(
            r"ModelID=(\d+), MarkerID=(\d+), Occluded=(\d).*pos=(.*)]", text
        ):
            point = frame.positions[int(marker) - 1] if model == "2" else next(loose)
            assert ",".join(f"{x:.2f}" for x in point) == ("nan,nan,nan" if hidden == "1" else printed)
            compared += 1
        assert next(loose, None) is None
    assert compared == 1506


@pytest.mark.parametrize("name", SERVERS)
def test_driver_waits_for_a_server_and_survives_its_restart(name):
    with SERVERS[name](TRIAL) as server:
        port = server.address[1]
    with connect(name, server) as driver:
        collect(driver, status("absent"))
        frames = []
        for _ in range(2):
            with SERVERS[name](TRIAL, port):
                frames += collect(driver, some(30))[0]
            frames += collect(driver, status("absent"))[0]
    check_frames(frames)
    assert (np.diff([frame.time for frame in frames]) > 0).all()


@pytest.mark.parametrize("name", ["natnet", "qualisys"])
def test_stalled_server_is_reported_and_taken_up_again(name):
    with SERVERS[name](TRIAL) as server, connect(name, server) as driver:
        collect(driver, some(3))
        server.paused = True
        collect(driver, status("stalled"))
        server.paused = False
        collect(driver, status("streaming"))


@pytest.mark.parametrize("name", ["natnet", "qualisys"])
def test_new_labels_are_fetched_when_the_server_says_so(name):
    renamed = replace(TRIAL, names=("Zoë:LASI", *TRIAL.names[1:]))
    with SERVERS[name](TRIAL) as server, connect(name, server) as driver:
        collect(driver, some(3))
        server.trial, server.changed = renamed, True
        server.extra += [qtm_packet(6, b"\x0b")] * (name == "qualisys")
        collect(driver, lambda frames, _: frames and frames[-1].names == renamed.names)


def vicon_frame(number, *extra, without=()):
    blocks = [wire.block(*each) for each in TrialBlocks(TRIAL).frame(number) if each[0] not in without]
    return wire.packet([*extra, *blocks])


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("vicon", b"", "silent"),
        ("vicon", vicon_frame(0)[:-9], "silent"),
        ("vicon", vicon_frame(0) + vicon_frame(1)[:99], "stalled"),
        ("vicon", b"HTTP/1.1 400 Bad Request\r\n\r\n", "unreadable"),
        ("vicon", struct.pack("<II", 0x1A2B0001, 0xFFFFFFF0), "unreadable"),
        ("vicon", vicon_frame(0, wire.block(Block.LABELLED, b"\xff" * 12)), "unreadable"),
        ("qualisys", b"", "silent"),
        ("qualisys", struct.pack("<II", 0, 1), "unreadable"),
        ("qualisys", struct.pack("<II", 0xFFFFFFF0, 3), "unreadable"),
        ("qualisys", qtm_packet(3, bytes(12) + b"\xff" * 4 + bytes(8)), "unreadable"),
    ],
    ids=range(10),
)
def test_bad_server_gives_a_status(name, data, expected):
    with CannedServer(data) as server, connect(name, server) as driver:
        collect(driver, status(expected))


def test_unknown_and_cut_packets_do_not_stop_the_frames():
    with Qtm(TRIAL) as server, connect("qualisys", server) as driver:
        server.is_plain = False
        server.extra += [qtm_packet(77, b"new"), qtm_packet(6, b"\xf0")]
        check_frames(collect(driver, some(20))[0])
        assert driver.status()["qualisys_refused"] == 0
    with Motive(TRIAL) as server, connect("natnet", server) as driver:
        collect(driver, some(1))
        server.extra += [
            b"\7",
            server.frame(0)[:50],
            natnet_message(7, b"\xff" * 60),
            natnet_message(99, b""),
        ]
        collect(driver, lambda *_: not server.extra)
        check_frames(collect(driver, some(20))[0])
        assert driver.status()["natnet_refused"] == 3


def test_old_natnet_is_named():
    named = pytest.warns(UserWarning, match="NatNet 2.9")
    with Motive(TRIAL, version=(2, 9)) as server, connect("natnet", server) as driver, named:
        collect(driver, status("unreadable"))


def test_the_greeting_pins_the_version_where_optitracks_client_does():
    body = packets.connect_message()[4:]
    assert body[264:269] == bytes([0, 4, 1, 0, 0])


class MovedStamp(Motive):
    """Its frames have a known length, but the time stamp is no longer where it was."""

    def frame(self, number):
        data = super().frame(number)
        return data[:-46] + bytes(8) + data[-46:-38] + data[-30:]


@pytest.mark.parametrize(("kind", "layout"), [(Motive, (4, 6)), (MovedStamp, (4, 5))])
def test_an_unknown_later_layout_is_named_and_gives_no_stream(kind, layout):
    named = pytest.warns(UserWarning, match=r"unreadable.*NatNet 4\.6.*3\.0 to 4\.5.*Unicast")
    with kind(TRIAL, version=(4, 6), layout=layout) as server, connect("natnet", server) as driver, named:
        collect(driver, status("unreadable"))
        refused = driver.status()["natnet_refused"]
        frames, statuses = collect(driver, lambda *_: driver.status()["natnet_refused"] > refused + 60)
    assert not frames and not statuses


def test_one_bad_datagram_is_not_blamed_for_a_later_stall():
    with Motive(TRIAL) as server, connect("natnet", server) as driver:
        server.extra.append(b"\7")
        collect(driver, lambda *_: driver.status()["natnet_refused"])
        collect(driver, some(driver.status()["natnet_frames"] + 3))
        server.paused, end = True, time.perf_counter() + 1.5 * stage_client.PATIENCE_SECONDS
        assert "unreadable" not in collect(driver, lambda *_: time.perf_counter() > end)[1]


@pytest.mark.parametrize("expected", ["absent", "silent"])
def test_the_advice_for_a_silent_motive_names_its_settings(expected):
    server = Motive(TRIAL)
    server.paused = True
    advised = pytest.warns(UserWarning, match=f"is {expected}.*Local Interface.*Scale")
    with server if expected == "silent" else server.link, connect("natnet", server) as driver, advised:
        collect(driver, status(expected))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (b"version", "Version NOT supported"),
        (b"getparameters", "Parameters not available"),
        (b"streamframes", "Parse Error"),
    ],
)
def test_qtms_refusal_is_shown_in_its_words_until_it_ends(command, words):
    server = Qtm(TRIAL)
    server.refusals[command] = words.encode()
    with server, connect("qualisys", server) as driver:
        with pytest.warns(UserWarning, match=f'is refused. QTM says "{words}"'):
            assert collect(driver, status("refused"))[1] == ["refused"]
        server.refusals.clear()
        frames, statuses = collect(driver, some(5))
    check_frames(frames)
    assert statuses == ["streaming"]


def test_qtm_may_refuse_in_place_of_its_greeting():
    data = qtm_packet(0, b"Max number of clients reached\x1b[2J\0")
    quoted = pytest.warns(UserWarning, match=r'"Max number of clients reached \[2J"')
    with CannedServer(data) as server, connect("qualisys", server) as driver, quoted:
        assert collect(driver, status("refused"))[1] == ["refused"]


def test_qtms_unreadable_settings_are_not_taken_for_its_absence():
    server = Qtm(TRIAL)
    server.settings = lambda: "<unclosed"
    with server, connect("qualisys", server) as driver:
        assert collect(driver, status("unreadable", "absent"))[1] == ["unreadable"]


def test_frames_that_nobody_reads_are_dropped_and_counted():
    flood = b"".join(vicon_frame(i) for i in range(stage_client.MAX_QUEUED + 50))
    with CannedServer(flood) as server, connect("vicon", server) as driver:
        deadline = time.perf_counter() + 20
        while driver.status()["vicon_dropped"] < 50 and time.perf_counter() < deadline:
            time.sleep(0.01)
        assert len(collect(driver, some(1))[0]) == stage_client.MAX_QUEUED


def decode_vicon(decoder, data):
    return [decoder.decode(blocks) for blocks in wire.take_packets(bytearray(data))]


def test_vicon_keeps_unchanged_blocks_and_follows_the_up_axis():
    def contents(counts, unchanged):
        table = wire.counted(struct.pack("<II", *each) for each in counts.items())
        return wire.block(Block.CONTENTS, table + wire.id_list(unchanged))

    decoder, lasting = Decoder(), (Block.STREAM_INFO, Block.SUBJECT_INFO)
    check_frames(decode_vicon(decoder, vicon_frame(0, wire.block(4242, b"unknown"))))
    check_frames(decode_vicon(decoder, vicon_frame(1, contents({2: 2}, lasting), without=lasting)))
    (y_up,) = decode_vicon(decoder, vicon_frame(2, wire.block(Block.APPLICATION_INFO, b"\1")))
    np.testing.assert_allclose(y_up.positions, TRIAL.positions[2] @ Z_UP.T, **CLOSE)
    (empty,) = decode_vicon(decoder, vicon_frame(3, contents({2: 0}, [1]), without=lasting))
    assert empty.names == ()


@given(st.integers(0, 10_000), st.binary(max_size=8), st.booleans())
def test_altered_packets_give_a_frame_or_a_wire_error(at, junk, cut):
    def altered(data):
        start = at % len(data)
        return data[:start] + junk + (b"" if cut else data[start + len(junk) :])

    motive = Motive(TRIAL)
    motive.link.close()
    models = packets.read_models(packets.split(motive.models())[1], (4, 1))
    with np.errstate(all="ignore"):
        with suppress(WireError):
            for frame in decode_vicon(Decoder(), altered(vicon_frame(1))):
                assert frame is None or not np.isinf(frame.positions).any()
        with suppress(WireError):
            packets.read_models(packets.split(altered(motive.models()))[1], (4, 1))
        with suppress(WireError):
            frame, _ = packets.read_frame(packets.split(altered(motive.frame(1)))[1], (4, 1), models)
            assert np.isfinite(stage_client.to_stage_space(frame, "Y", 1.0).unlabelled).all()


def test_addresses_take_the_makers_port():
    assert stage_client.stage_address("", 801) == ("127.0.0.1", 801)
    assert stage_client.stage_address("127.0.0.1", 801) == ("127.0.0.1", 801)
    assert (
        stage_client.stage_address("8801", 801)
        == stage_client.stage_address("127.0.0.1:8801", 801)
        == ("127.0.0.1", 8801)
    )
    with pytest.raises(XrappError, match="not an address"):
        stage_client.stage_address("127.0.0.1:port", 801)


def test_stream_outlives_a_client_that_talks_nonsense():
    with vicon_server(TRIAL) as server, socket.create_connection(server.address) as stranger:
        stranger.sendall(b"GET / HTTP/1.1\r\n\r\n")
        with connect("vicon", server) as driver:
            check_frames(collect(driver, some(5))[0])


def test_stream_command_plays_a_file_once_on_loopback(tmp_path):
    write_trial(tmp_path / "take.npz", TRIAL.cut(0, 60))
    command = [sys.executable, "-m", "xrapp", "stream", tmp_path / "take.npz", "--listen", "0", "--once"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r" on (127\.0\.0\.1:\d+)", process.stdout.readline())[1]
            with closing(open_driver("vicon", address, DriverOptions())) as driver:
                frames, _ = collect(driver, some(60))
            assert process.wait(20) == 0
        finally:
            process.kill()
    np.testing.assert_allclose([frame.positions for frame in frames], TRIAL.positions[:60], **CLOSE)
