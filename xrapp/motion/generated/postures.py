"""The postures that every library is given: bending, sitting, kneeling, lying, and the ways between them.

They move one side only, since the matcher mirrors every clip.
"""

import hashlib
import math
from collections.abc import Iterator

from xrapp.cache import cached_file
from xrapp.motion.generated.key_poses import KeyPose, Leg, through_poses
from xrapp.motion.library import Library, load_library, save_library
from xrapp.rig.clip import Clip
from xrapp.spatial.types import Floats, Vec3

POSTURES = STANDING, SITTING, KNEELING, LYING = ("standing", "sitting", "kneeling", "lying")
"""Standing is all that is done on the feet, and kneeling includes crawling on hands and knees."""
HIPS_OVER_SEAT = 0.1
"""Metres from a seat up to the hips joint, for the default skeleton."""

_RUNG_DROP = 0.43
"""Metres from a high stool's seat down to its rung."""
_Course = tuple[str, list[KeyPose]]


def posture_library(offsets: Floats) -> Library:
    """Return the clips on the skeleton `offsets`, from the cache."""
    return cached_file(
        __name__,
        f"postures-{hashlib.sha256(offsets.tobytes()).hexdigest()[:16]}.npz",
        "Generating postures",
        lambda path: save_library(path, Library(tuple(posture_clips(offsets)))),
        load_library,
    )


def posture_clips(offsets: Floats) -> list[Clip]:
    """Return the clips, with one of `POSTURES` as a tag on each frame."""
    courses = (*_on_the_feet(), *_on_seats(), *_on_the_knees(), *_on_the_floor())
    return [through_poses(name, keys, offsets) for name, keys in courses]


def sitting_down(height: float) -> list[KeyPose]:
    """Return the way from standing on the origin to a seat of this height behind it."""
    hips, back = height + HIPS_OVER_SEAT, -min(0.42, 0.95 - height)
    lean = min(130 * (0.93 - hips), 45)
    halfway = _stoop((0.93 + hips) / 2, lean)
    rung = height - _RUNG_DROP if height > 0.6 else 0.0
    perched, seated = _sit(height, lean, -back), _sit(height, 5, 0.17 if rung else -back, rung)
    return [
        _stoop(0.945, 0),
        halfway._replace(hips=(halfway.hips[0], 0.6 * back), seconds=0.6),
        _moved(perched, back)._replace(posture=STANDING if rung else SITTING, seconds=0.5),
        _moved(seated, back)._replace(seconds=0.6),
    ]


def standing_up(height: float) -> list[KeyPose]:
    """Return the way back from `sitting_down`."""
    return [key._replace(seconds=0.5) for key in reversed(sitting_down(height))]


def _legs(out: float, up: float, ahead: float, pitch: float = 0, splay: float = 8) -> tuple[Leg, Leg]:
    return (Leg((out, up, ahead), pitch, splay),) * 2


def _wrists(out: float, up: float, ahead: float) -> tuple[Vec3, Vec3]:
    return ((out, up, ahead),) * 2


def _moved(key: KeyPose, ahead: float) -> KeyPose:
    left, right = (leg._replace(ankle=(*leg.ankle[:2], leg.ankle[2] + ahead)) for leg in key.legs)
    return key._replace(hips=(key.hips[0], key.hips[1] + ahead), legs=(left, right))


def _stoop(hips: float, bend: float) -> KeyPose:
    """On the feet, with the hips as far back as balances a trunk that is bent by `bend` degrees."""
    knees, bow = min((0.945 - hips) / 0.3, 1.0), math.sin(math.radians(min(bend, 90)))
    heels = max(0.55 - hips, 0.0)
    return KeyPose(
        STANDING,
        (hips - 0.05 * bow * (1 - knees), 0.02 - 0.13 * knees - 0.13 * bow * (1 - 0.6 * knees) - 0.1 * heels),
        pitch=(0.58 - 1.7 * heels) * bend,
        curl=(0.65 + 2.4 * heels) * bend,
        nod=-(0.55 + heels) * bend,
        legs=_legs(0.12, 0.08 + 0.15 * heels, 0.0, 80 * heels, 8 + 12 * knees + 70 * heels),
        wrists=_wrists(0.04, -0.5 + 0.08 * knees, 0.08 + 0.12 * knees),
    )


def _sit(height: float, bend: float, feet: float, rung: float = 0.0) -> KeyPose:
    """On a seat at the origin, with the ankles `feet` metres ahead and on a rung of that height."""
    bow = max(bend, 0) / 60
    return KeyPose(
        SITTING,
        (height + HIPS_OVER_SEAT, 0.0),
        pitch=0.5 * bend - 8,
        curl=20 + 0.7 * bend,
        nod=-4 - 0.5 * bend,
        legs=_legs(0.14 - 0.1 * rung, 0.08 + rung, feet, 50 * min(rung, 0.3), 16 + 40 * rung),
        wrists=_wrists(-0.04, -0.31 + 0.06 * bow, 0.22 - 0.15 * bow),
    )


def _on_the_feet() -> Iterator[_Course]:
    for hips, least, most in (
        (0.945, 0, 120),
        (0.9, 0, 115),
        (0.84, 5, 110),
        (0.76, 5, 105),
        (0.67, 8, 100),
        (0.57, 10, 95),
        (0.46, 10, 85),
        (0.38, 8, 85),
        (0.31, 8, 70),
    ):
        yield f"bend with the hips at {hips} m", [_stoop(hips, least), _stoop(hips, most)]


def _on_seats() -> Iterator[_Course]:
    for height in (0.3, 0.38, 0.46, 0.54):
        yield f"sit down at {height} m", sitting_down(height)
        for feet in (0.32, 0.48):
            yield f"sit at {height} m, feet {feet} m ahead", [_sit(height, b, feet) for b in (-15, 5, 70)]
    for height in (0.38, 0.46, 0.54):  # As at a wheelchair's rims.
        lowered = [_sit(height, bend, 0.36)._replace(wrists=_wrists(0.13, -0.44, 0.02)) for bend in (-5, 25)]
        yield f"sit at {height} m, arms down", lowered
    for height in (0.63, 0.69, 0.75, 0.8):
        yield f"sit down at {height} m", sitting_down(height)
        yield f"stool of {height} m", [_sit(height, bend, 0.17, height - _RUNG_DROP) for bend in (-5, 5, 35)]


def _kneel(hips: float, bend: float) -> KeyPose:
    """With the knees on the origin. The hips go from 0.52 m, above them, to 0.32 m, on the heels."""
    back = math.sqrt(max(0.415**2 - (hips - 0.105) ** 2, 0.0))
    return KeyPose(
        KNEELING,
        (hips, -back),
        pitch=0.8 * bend,
        curl=0.3 * bend,
        nod=-0.5 * bend,
        legs=_legs(0.1, 0.09, -0.41, 128, 5),
        wrists=_wrists(0.02, -0.48, 0.14),
    )


def _all_fours(hips: float = 0.48, pitch: float = 78, stride: float = 0.0) -> KeyPose:
    """`stride` is how far the left hand and the right knee are ahead."""
    return KeyPose(
        KNEELING,
        (hips, 0.0),
        pitch=pitch,
        curl=6,
        nod=-45,
        legs=(Leg((0.11, 0.09, -0.45 - stride), 128, 5), Leg((0.11, 0.09, -0.45 + stride), 128, 5)),
        wrists=((0.03, -0.6, 0.06 + stride), (0.03, -0.6, 0.06 - stride)),
    )


def _on_the_knees() -> Iterator[_Course]:
    yield "kneel", [_kneel(0.52, 0), _kneel(0.5, 40), _all_fours()]
    yield (
        "kneel on the heels",
        [_kneel(0.52, 0), _kneel(0.42, 15), _kneel(0.32, 5), _kneel(0.32, 85), _kneel(0.5, 95)],
    )
    one = _kneel(0.52, 8)._replace(legs=(Leg((0.13, 0.08, 0.38)), Leg((0.1, 0.17, -0.39), 70, 5)))
    yield "one knee", [one, one._replace(hips=(0.47, -0.1), pitch=45, curl=25, nod=-30)]
    yield "squat to all fours", [_moved(_stoop(0.42, 60), -0.42), _all_fours(0.5)]
    for hips, pitch in ((0.48, 72), (0.48, 82), (0.46, 95)):
        yield f"crawl at {pitch} degrees", [_all_fours(hips, pitch, stride) for stride in (0.0, 0.17)]


def _prone(raised: float, stride: float = 0.0) -> KeyPose:
    """`raised` goes from 0, flat, through 1, on the elbows. `stride` draws up the right knee, from 0 to 1."""
    return KeyPose(
        LYING,
        (0.11 + 0.11 * stride, 0.0),
        pitch=88 - 7 * raised + 10 * stride,
        curl=-18 * raised,
        nod=-25 - 8 * min(raised, 1),
        legs=(
            Leg((0.13 + 0.05 * stride, 0.15, -0.86 + 0.12 * stride), 105, 25 + 20 * stride),
            Leg((0.13 + 0.1 * stride, 0.15, -0.86 + 0.3 * stride), 105, 25 + 40 * stride**0.3),
        ),
        wrists=((-0.02, -0.6, 0.22 + 0.1 * stride), (-0.02, -0.6, 0.22 - 0.1 * stride)),
    )


def _reclined(back: float, feet: float, splay: float = 10) -> KeyPose:
    """On the floor, from upright at 0 degrees to flat on the back at 90."""
    flat = max(back, 0) / 90
    return KeyPose(
        LYING if back > 50 else SITTING,
        (0.11, 0.0),
        pitch=-22 - 0.75 * back,
        curl=32 * (1 - flat**3) - 0.3 * min(back, 0),
        nod=-8 + 20 * flat,
        legs=_legs(0.13, 0.08, feet, -65 * max(feet - 0.6, 0) / 0.25, splay),
        wrists=_wrists(0.08, -0.42, 0.25 + 0.2 * flat),
    )


def _on_the_floor() -> Iterator[_Course]:
    for feet in (0.55, 0.84):
        yield f"lie back, feet {feet} m ahead", [_reclined(back, feet) for back in (-25, 0, 45, 75, 90)]
    crossed = (Leg((-0.1, 0.07, 0.34), 30, 62), Leg((-0.1, 0.07, 0.24), 30, 62))
    yield "cross-legged", [_reclined(back, 0.3)._replace(legs=crossed) for back in (5, -55)]
    yield "squat to the floor", [_moved(_stoop(0.36, 30), 0.35), _reclined(-15, 0.45), _reclined(0, 0.55)]
    plank = _prone(0.5)._replace(hips=(0.32, 0.0), pitch=76, legs=_legs(0.12, 0.14, -0.78, 95))
    yield "lie down forwards", [_all_fours(), plank, _prone(1.0), _prone(0.0)]
    yield "on the front", [_prone(1.0), _prone(2.0)]
    for raised in (0.2, 0.6, 1.0):
        yield f"creep, raised by {raised}", [_prone(raised, 0.2), _prone(raised, 1.0)]
    side = KeyPose(
        LYING,
        (0.17, 0.0),
        pitch=-88,
        curl=12,
        roll=90,
        legs=(Leg((0.1, 0.06, 0.74), -88, 0), Leg((-0.14, 0.17, 0.72), -88, 0)),
        wrists=((0.33, -0.3, 0.0), (-0.33, -0.3, 0.12)),
    )
    yield "roll to the side", [_reclined(90, 0.84), side, side._replace(pitch=-62)]
