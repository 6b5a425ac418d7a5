"""A clip as the Frames of a headset that tracks everything."""

import numpy as np

from xrapp.formats.clips.files import read_clips
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.motion.bake.conform import resample
from xrapp.rig.body import Body
from xrapp.rig.humanoid import Side
from xrapp.tracking.frame import Frame
from xrapp.tracking.streams.face import EXPRESSIONS, Face
from xrapp.tracking.streams.gaze import Gaze
from xrapp.tracking.streams.upper_body import UpperBody


def acted_frames(path, rate):
    """Return the Frames and the true Bodies. A clip has no eyes or face: they follow the hand and joints."""
    clip = resample(read_clips(path)[0], rate)
    bodies = [Body(np.hstack(frame), clip.offsets) for frame in zip(clip.positions(), clip.rotations)]
    return [frame_of(body, tick / rate) for tick, body in enumerate(bodies)], bodies


def frame_of(body, time):
    way = np.subtract(body.palm(Side.RIGHT), body.eyes.position)
    return Frame(
        time,
        body.eyes,
        tuple(from_hinges(side, body.wrist(side), POSES["relaxed"]) for side in Side),
        device_time=time,
        gaze=Gaze(body.eyes.position, tuple(way / np.linalg.norm(way))),
        face=Face(EXPRESSIONS, np.abs(body.rotations).ravel()[:70]),
        upper_body=UpperBody(body.joints[:14]),
    )
