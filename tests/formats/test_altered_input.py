"""Altered input for the binary readers that are made of a library and our own checks."""

import asyncio
import io
import wave
from contextlib import suppress
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stage_servers import Qtm, sample_trial

from xrapp.errors import XrappError
from xrapp.formats.markers.arrays import trial_arrays
from xrapp.formats.markers.datastream import WireError
from xrapp.formats.markers.files import read_trial
from xrapp.formats.sound import read_sound
from xrapp.recording.sources import read_frames
from xrapp_drivers import qualisys

TRIAL = sample_trial(4)
ARRAYS = trial_arrays(TRIAL) | {
    "head/position": np.ones((4, 3)),
    "head/rotation": np.ones((4, 4)),
    "hand/left/positions": np.random.default_rng(0).uniform(0, 0.1, (4, 26, 3)),
    "hand/left/confidence": np.ones(4),
}
HARMS = [
    lambda array: array[:-1],
    lambda array: array[:0],
    lambda array: array[None],
    lambda array: array.T,
    lambda array: array[::-1],
    lambda array: array.flat[0],
    lambda array: np.char.encode(array.astype(str)),
    lambda array: array.astype(object),
    *(
        lambda array, value=value: np.full(array.shape, value)
        for value in (0, np.nan, np.inf, 1e300, 1j, True)
    ),
]


def altered(data):
    edits = st.tuples(st.integers(0, len(data) - 1), st.binary(max_size=4), st.booleans())
    return edits.map(lambda e: data[: e[0]] + e[1] + (b"" if e[2] else data[e[0] + len(e[1]) :]))


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=80)
@given(harms=st.dictionaries(st.sampled_from(list(ARRAYS)), st.none() | st.sampled_from(HARMS), max_size=2))
def test_altered_arrays_are_read_or_refused(tmp_path, harms):
    harmed = {key: harm(ARRAYS[key]) for key, harm in harms.items() if harm}
    np.savez(tmp_path / "a.npz", **{k: v for k, v in ARRAYS.items() if k not in harms}, **harmed)
    with suppress(XrappError):
        trial = read_trial(tmp_path / "a.npz")
        assert trial.positions.shape == (len(trial), len(trial.names), 3)
    with suppress(XrappError):
        for frame in read_frames(tmp_path / "a.npz"):
            assert np.isfinite(frame.time)
            assert all(np.isfinite(hand.joints).all() for hand in frame.hands if hand)


def bell():
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((2, 3, 8000, 0, "NONE", ""))
        file.writeframes(bytes(24))
    return content.getvalue()


@settings(max_examples=150)
@given(content=altered(bell()))
def test_an_altered_sound_is_refused_or_playable(tmp_path, content):
    (tmp_path / "a.wav").write_bytes(content)
    with suppress(XrappError):
        samples = read_sound(tmp_path / "a.wav")
        assert samples.dtype == "int16" and samples.shape[1:] == (2,) and len(samples) > 0


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=150)
@given(st.data())
def test_altered_qualisys_packets_give_a_frame_or_a_wire_error(draws):
    qtm = Qtm(TRIAL)
    qtm.link.close()
    with suppress(WireError):
        qualisys._read_setup(draws.draw(altered(qtm.settings().encode())))
    setup, frames, faults = qualisys._read_setup(qtm.settings().encode()), [], []

    async def receive(data):
        protocol = qualisys._CheckedProtocol(faults.append, Mock())
        protocol.connection_made(Mock())
        protocol.set_on_packet(lambda packet: frames.append(qualisys._read_frame(packet, setup)))
        protocol.data_received(data)

    asyncio.run(receive(qtm.frame(1)))
    assert frames[0].names == setup.names
    asyncio.run(receive(draws.draw(altered(qtm.frame(2)))))
    assert all(isinstance(fault, WireError) for fault in faults)
    assert not any(np.isinf(frame.positions).any() for frame in frames if frame)
