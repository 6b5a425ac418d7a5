"""LSL against a separate pylsl process. All that opens a stream runs in a network that has only loopback."""

import json
import os
import subprocess
import sys
import time
from configparser import ConfigParser
from pathlib import Path

import numpy as np
import pytest
from requirements import missing, need_module, need_tool
from takes import RECORDINGS

import xrapp
from xrapp_drivers.lsl.library import settings_text

SUPPORT = Path(__file__).resolve().parents[1] / "support"
LOOPBACK = """[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
MachineAddresses = {127.0.0.1}
"""


def isolated(function, folder):
    need_module("pylsl"), need_tool("ip"), need_tool("ss"), need_tool("unshare")
    if subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode:
        missing("needs to make a network namespace")
    (folder / "loopback.cfg").write_text(LOOPBACK)
    result = subprocess.run(
        ["unshare", "-rn", sys.executable, __file__, function.__name__],
        cwd=folder,
        env={**os.environ, "LSLAPICFG": str(folder / "loopback.cfg"), "PYTHONPATH": str(SUPPORT)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr[-3000:]
    print(result.stdout)


def peer(*arguments):
    command = [sys.executable, SUPPORT / "lsl_peer.py", *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)


def sending():
    names = [f"xrapp-Ann-{key}" for key in ("events", "hands", "shown-hands")]
    script, called = f"simulator:{RECORDINGS / 'hands.toml'}", []
    listener = peer("listen", *names)
    try:
        with xrapp.run(script, drivers=[Live()], name="Ann", lsl=True, headless=True, record="a.mcap") as run:
            assert listener.stdout.readline() == "ready\n"
            sockets = subprocess.run(["ss", "-Htulnp"], capture_output=True, text=True).stdout.splitlines()
            ours = [line.split()[4] for line in sockets if f"pid={os.getpid()}," in line]
            assert ours and all(each.startswith(("127.0.0.1:", "0.0.0.0%lo:")) for each in ours), ours
            run.describe(participant="secret")
            run.distort(offset=(0.1, 0, 0))
            for number in range(20):
                run.wait(0.04)
                time.sleep(0.003)
                before = need_module("pylsl").local_clock()
                run.mark("cue", number=number)
                called.append((before, need_module("pylsl").local_clock()))
        events, hands, shown = json.loads(listener.communicate(timeout=60)[0]).values()
    finally:
        listener.kill()
    data = xrapp.load("a.mcap")
    stamps = np.array([t for t, (label, _) in zip(events["stamps"], events["samples"]) if label == "cue"])
    stamps += events["correction"]
    recorded = data["events/time"][["cue" in each for each in data["events/data"]]] + data["lsl_start"]
    print("Marks differ from the recording by up to", np.abs(stamps - recorded).max(), "s")
    np.testing.assert_allclose(stamps, recorded, rtol=0, atol=0.002)
    assert all(
        before - 0.002 < stamp < after + 0.002 for stamp, (before, after) in zip(stamps, called, strict=True)
    )
    assert "secret" not in str(events) and json.loads(events["samples"][-1][1])["data"]["number"] == 19
    np.testing.assert_allclose(hands["stamps"], data["time"] + data["lsl_start"], rtol=0, atol=1e-6)
    column = hands["labels"].index("right_index_tip_x")
    for stream, key in ((hands, "hand/right/positions"), (shown, "shown/hand/right/positions")):
        assert np.isfinite(data[key]).any()
        np.testing.assert_array_equal(np.array(stream["samples"])[:, column : column + 3], data[key][:, 10])


def receiving():
    sender, bursts = peer("send"), 6
    try:
        import pylsl

        pylsl.resolve_byprop("name", "Brain Amp")
        with xrapp.run("lsl:brain amp", "lsl:cues", headless=True, record="a.mcap") as run:
            for burst in range(bursts):
                run.wait(0.2)
                if burst == 3:
                    print("restart", file=sender.stdin)
                    assert run.wait_for("device_status", status="lost", timeout=60)
                    assert run.wait_for("device_status", status="connected", timeout=60)
                print("burst", file=sender.stdin)
                assert run.wait_for("lsl_marker", timeout=60).data["label"].startswith("Zoë")
            run.wait(0.5)
        with (
            pytest.MonkeyPatch.context() as patch,
            pytest.raises(xrapp.XrappError, match=r"Brain Amp.*--lsl-network"),
        ):
            patch.setattr("xrapp_drivers.lsl.inlet._PATIENCE", 0.1)
            xrapp.run("lsl:BrainAmp", headless=True)
    finally:
        sender.kill()
    data = xrapp.load("a.mcap")
    times, true = data["log/brain amp/time"], data["log/brain amp/time_2"] - data["utc_start"]
    print("Samples differ from their true times by up to", np.abs(times - true).max(), "s")
    assert len(times) == 50 * bursts and (data["log/brain amp/channel_3"] == 7).all()
    np.testing.assert_allclose(times, true, atol=0.002)
    np.testing.assert_allclose(
        data["events/time"][data["events/name"] == "lsl_marker"], true[49::50], atol=0.002
    )
    with xrapp.run("a.mcap", headless=True, record="b.mcap") as run:
        list(run)
    np.testing.assert_array_equal(xrapp.load("b.mcap")["log/brain amp/time"], times)


class Live(xrapp.Driver):
    """It puts a script's run on the real clock."""

    def read(self, frame):
        pass


def test_another_process_gets_each_mark_and_hand_with_its_true_time(tmp_path):
    isolated(sending, tmp_path)


def test_another_devices_samples_are_recorded_with_their_true_times_through_a_dropout(tmp_path):
    isolated(receiving, tmp_path)


@pytest.mark.parametrize("on_network", [False, True])
def test_a_labs_settings_lead_to_its_network_only_when_asked(tmp_path, monkeypatch, on_network):
    path = tmp_path / "lab.cfg"
    path.write_text(
        "[multicast]\nAddressesOverride = {239.1.1.1}\n[lab]\nSessionID = b12 ; Ours.\nKnownPeers = {eeg}\n"
    )
    monkeypatch.setenv("LSLAPICFG", str(path))
    config = ConfigParser()
    config.read_string(text := settings_text(on_network))
    assert config["lab"]["SessionID"] == "b12"
    assert ("239.1.1.1" in text, "eeg" in text, "machine" not in text) == (on_network,) * 3


def test_without_pylsl_the_message_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pylsl", None)
    with pytest.raises(xrapp.XrappError, match="pip install pylsl"):
        xrapp.run(lsl=True, headless=True)


if __name__ == "__main__":
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    globals()[sys.argv[1]]()
