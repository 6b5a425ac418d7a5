"""xrapp on Monado, an OpenXR runtime that others wrote. Run it with `pytest .ci/test_on_monado.py`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import xrapp

HERE = Path(__file__).parent


def with_monado(folder, *arguments):
    command = [HERE / "with-monado", sys.executable, *arguments]
    env = os.environ | {"XRAPP_STATE": str(folder / "state")}
    result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stdout + result.stderr
    return result.stdout


def test_the_doctor_makes_a_session_and_sees_that_there_are_no_hands(tmp_path):
    report = with_monado(tmp_path, "-m", "xrapp", "doctor")
    assert re.search(r"^ok +Runtime: +Monado", report, re.MULTILINE), report
    assert re.search(r"^ok +Session:", report, re.MULTILINE), report
    assert re.findall(r"^missing +(\w+)", report, re.MULTILINE) == ["XR_EXT_hand_tracking"]


def test_a_run_outlives_a_restart_and_a_crash_of_the_service(tmp_path):
    with_monado(tmp_path, HERE / "monado" / "restarts.py", "--record", "take.mcap")
    take = xrapp.load(tmp_path / "take.mcap")
    events = zip(take["events/time"], take["events/name"], map(json.loads, take["events/data"]))
    changes = [
        (time, data["status"])
        for time, name, data in events
        if name == "device_status" and data["status"] in ("focused", "lost", "reconnected")
    ]
    assert [status for _, status in changes] == ["focused", *["lost", "reconnected", "focused"] * 2]

    times, is_tracked = take["time"], take["head/tracked"]
    assert (np.diff(times) > 0).all()
    for (start, status), end in zip(changes, [*(time for time, _ in changes[1:]), np.inf]):
        between = (times > start) & (times < end)
        if status == "focused":
            # The service may go in the middle of the last tick.
            assert is_tracked[between][:-1].all() and is_tracked[between].any()
        elif status == "lost":
            assert not is_tracked[between].any() and end - start > 1
    # The simulated headset sways about one spot at standing height, in each of the three sessions.
    head = take["head/position"][is_tracked]
    assert np.abs(head - (0.0, 1.6, 0.0)).max() < 0.3
    assert np.isfinite(take["body/positions"][is_tracked]).all()
    assert list(take["events/name"]).count("hand_found") >= 6, "two controllers, three times"
