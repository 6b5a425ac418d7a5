import csv
import threading
import time

import numpy as np
import pytest

import xrapp
from xrapp.tools.convert import convert


def test_every_sample_of_several_threads_is_kept_with_the_time_of_its_call(tmp_path):
    def sensor(name):
        for count in range(300):
            run.log(name, count=count, wall=time.perf_counter(), axes=(0, count, 0))
            time.sleep(0.001)

    with xrapp.run(headless=True, realtime=True, record=tmp_path / "a.mcap") as run:
        threads = [threading.Thread(target=sensor, args=(name,)) for name in ("left", "a/b")]
        for thread in threads:
            thread.start()
        run.wait(0.05)
        time.sleep(0.1)
        run.wait_until(lambda _: not any(thread.is_alive() for thread in threads))
    for data in (xrapp.load(tmp_path / "a.mcap", raw=raw) for raw in (False, True)):
        for prefix in ("log/left/", "log/a%2Fb/"):
            assert data[prefix + "count"].tolist() == data[prefix + "axes"][:, 1].tolist() == list(range(300))
            lags = data[prefix + "time"] - data[prefix + "wall"]
            assert np.percentile(lags, 90) - lags.min() < 0.001 and prefix + "device_time" not in data


def test_a_devices_stamps_keep_their_spacing_however_they_are_handed_over(tmp_path):
    with xrapp.run(headless=True, record=tmp_path / "a.mcap") as run:
        for block in range(3):
            run.wait(2.0)
            for step in range(2000 * block, 2000 * block + 2000):
                run.log(
                    "eeg", time=500 + step / 1000, volts=step * 1e-9, **({"late": 1} if block == 1 else {})
                )
    data = xrapp.load(tmp_path / "a.mcap")
    np.testing.assert_allclose(data["log/eeg/time"], np.arange(1, 6001) / 1000, atol=1e-9)
    assert data["log/eeg/device_time"][0] == 500
    assert np.isfinite(data["log/eeg/late"]).tolist() == [False] * 2000 + [True] * 2000 + [False] * 2000
    convert([tmp_path / "a.mcap"], tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.log.csv").read_text().splitlines()))
    assert [float(row["value"]) for row in rows if row["key"] == "volts"] == data["log/eeg/volts"].tolist()


def test_a_replay_of_the_same_script_has_each_sample_once(tmp_path):
    for inputs, name in (((), "a.mcap"), ((tmp_path / "a.mcap",), "b.mcap")):
        with xrapp.run(*inputs, headless=True, seconds=0.2, record=tmp_path / name) as run:
            run.log("grip", newtons=-2.5)
            run.wait(0.1)
    assert xrapp.load(tmp_path / "b.mcap")["log/grip/newtons"].tolist() == [-2.5]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"a": "high"}, "For text, use run.mark"),
        ({"a": [1, [2]]}, "must be a number"),
        ({"a": (1, 2)}, r"has had the shape \(\)"),
        ({"time": np.nan}, "one finite number"),
        ({"device_time": 1}, "fills in device_time"),
    ],
)
def test_a_wrong_sample_is_refused_at_its_call(values, message):
    with xrapp.run(headless=True) as run:
        run.log("x", a=1)
        with pytest.raises(xrapp.XrappError, match=message):
            run.log("x", **values)


@pytest.mark.parametrize("realtime", [False, True])
def test_a_sample_is_in_the_take_that_was_started_before_it(tmp_path, realtime):
    with xrapp.run(headless=True, realtime=realtime, record=tmp_path / "all.mcap") as run:
        for trial, seconds in enumerate((0.05, 0, 0, 0.05, 0)):
            run.start_recording(f"trial{trial}")
            run.log("force", n=2 * trial)
            if seconds:
                run.wait(seconds)
            run.log("force", n=2 * trial + 1)
            if trial == 2:
                run.stop_recording()
    whole, *takes = (xrapp.load(path)["log/force/n"].tolist() for path in run.recordings)
    assert whole == list(range(10))
    assert takes == [[0, 1], [2, 3], [4, 5], [6, 7], [8, 9]]
