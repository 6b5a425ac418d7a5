"""Short runs and their recordings, for tests of what lies behind the World."""

from importlib.resources import files
from pathlib import Path

import numpy as np

from xrapp.app.loop import Loop
from xrapp.recording import messages
from xrapp.recording.header import Header
from xrapp.recording.loading import read_columns
from xrapp.recording.reader import Recording
from xrapp.recording.recorder import Recorder
from xrapp.recording.spool import Spool
from xrapp.settings import RunSettings
from xrapp.tracking.frame import Frame

RECORDINGS = Path(str(files("xrapp_recordings")))


def play(*inputs, **settings):
    """Return the States of a headless run."""
    with Loop(RunSettings(inputs=tuple(map(str, inputs)), headless=True, **settings)) as loop:
        return list(loop)


def bits(states):
    return [b"".join(messages.state_pieces(state)) for state in states]


def stored(path):
    return list(Recording(Path(path)).states())


def arrays(*paths, **options):
    with Spool() as spool:
        return {key: np.asarray(each) for key, each in read_columns(paths, spool, **options).items()}


def assert_holds(converted, frozen):
    """Check that every frozen array is among the converted ones, with its type, shape and values."""
    for key, values in frozen.items():
        assert (converted[key].dtype, converted[key].shape) == (values.dtype, values.shape), key
        if values.dtype.kind == "f":
            np.testing.assert_allclose(converted[key], values, rtol=0, atol=1e-6, err_msg=key)
        else:
            np.testing.assert_array_equal(converted[key], values, err_msg=key)


def write_take(path, states, frames=None, name="me", utc_start=1.8e9):
    """Record States that no World made."""
    recorder = Recorder(path, Header("test", utc_start, states[0].time, name), live=False)
    for state, frame in zip(states, frames or [Frame(state.time) for state in states]):
        recorder.before_step(dict)
        recorder.after_step(frame, state)
    recorder.close()
    return path
