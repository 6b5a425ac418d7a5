"""What the option `--limits none|box|cone|FILE` means."""

from functools import cache
from pathlib import Path

from xrapp.errors import XrappError
from xrapp.fit.ball_limits import BallLimit, humanoid_limits
from xrapp.fit.limits.angles import learn_box, learn_cone
from xrapp.formats.limits_file import load_limits
from xrapp.rig.limits.anatomy import normal_rotations
from xrapp.rig.limits.joints import BALL_JOINTS, SHOULDERS
from xrapp.rig.limits.limit import Limit

_NAMES = ("none", "box", "cone")


def choose_limits(choice: str | Path) -> dict[str, Limit]:
    """Return a file's limits by joint, or the normal range of the shoulders as a box or a cone, or none."""
    name = _name_of(choice)
    if name == "none":
        return {}
    if name:
        return dict(zip(SHOULDERS, _normal_shoulders(name)))
    if not Path(choice).exists():
        raise XrappError(
            f"There is no file {choice}. --limits takes {', '.join(_NAMES)} or a file from `xrapp limits`."
        )
    limits = {joint: each.limit for joint, each in load_limits(Path(choice)).items() if joint in BALL_JOINTS}
    if not limits:
        raise XrappError(
            f"{choice} limits only the scapula's joints, which their markers decide. "
            "Learn it with the shoulders too: xrapp limits --joints shoulders,scapulae"
        )
    return limits


def solver_limits(choice: str | Path) -> str | list[BallLimit]:
    """Return what the marker solver takes. There `box` is the model's own ranges, which the others add to."""
    name = _name_of(choice)
    return name if name in ("none", "box") else humanoid_limits(choose_limits(choice))


def _name_of(choice: str | Path) -> str:
    return choice.casefold() if isinstance(choice, str) and choice.casefold() in _NAMES else ""


@cache
def _normal_shoulders(kind: str) -> tuple[Limit, Limit]:
    samples = normal_rotations(SHOULDERS[1])
    # A box round all of it would allow nearly everything.
    right = learn_box(samples, trim=0.02) if kind == "box" else learn_cone(samples)
    return right.mirrored(), right
