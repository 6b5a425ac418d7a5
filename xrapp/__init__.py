"""Real hands, motion-matched bodies and shared rooms for VR research, recorded and replayed exactly.

What this module exports is the public API, and docs/python.md describes it. Each name is imported on first
use, so that `xrapp --help` and the relay start without numpy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = [
    "Character",
    "Command",
    "Driver",
    "DriverOptions",
    "Event",
    "Face",
    "FloorPin",
    "Frame",
    "Gaze",
    "Hand",
    "Interactable",
    "Joints",
    "OvrHand",
    "Person",
    "Pose",
    "Run",
    "RunOver",
    "SeenBody",
    "SeenPoint",
    "Shape",
    "Showing",
    "Side",
    "Solver",
    "State",
    "Trial",
    "XrappError",
    "XrappWarning",
    "bake",
    "fit_markers",
    "from_ovr",
    "load",
    "pose_solver",
    "run",
    "to_ovr",
]

if TYPE_CHECKING:
    from xrapp.cli._script import run
    from xrapp.errors import XrappError, XrappWarning
    from xrapp.fit.observations import FloorPin, SeenBody, SeenPoint
    from xrapp.fit.solver import Solver
    from xrapp.hands.hand import Hand
    from xrapp.hands.ovr import OvrHand, from_ovr, to_ovr
    from xrapp.interact.interactable import Interactable
    from xrapp.rig.humanoid import Side
    from xrapp.spatial.pose import Pose
    from xrapp.study.characters import Character
    from xrapp.study.presenting import Showing
    from xrapp.study.run import Joints, Run, RunOver
    from xrapp.study.trials.series import Trial
    from xrapp.tools.offline import bake, fit_markers, load, pose_solver
    from xrapp.tracking.driver import Driver, DriverOptions
    from xrapp.tracking.frame import Command, Frame
    from xrapp.tracking.person import Person
    from xrapp.tracking.streams.face import Face
    from xrapp.tracking.streams.gaze import Gaze
    from xrapp.world.shapes import Shape
    from xrapp.world.state import Event, State
else:
    _HOMES = {
        "tools.offline": ("bake", "fit_markers", "load", "pose_solver"),
        "study.characters": ("Character",),
        "study.presenting": ("Showing",),
        "study.run": ("Joints", "Run", "RunOver"),
        "study.trials.series": ("Trial",),
        "cli._script": ("run",),
        "errors": ("XrappError", "XrappWarning"),
        "fit.observations": ("FloorPin", "SeenBody", "SeenPoint"),
        "fit.solver": ("Solver",),
        "hands.hand": ("Hand",),
        "hands.ovr": ("OvrHand", "from_ovr", "to_ovr"),
        "interact.interactable": ("Interactable",),
        "rig.humanoid": ("Side",),
        "spatial.pose": ("Pose",),
        "tracking.driver": ("Driver", "DriverOptions"),
        "tracking.frame": ("Command", "Frame"),
        "tracking.person": ("Person",),
        "tracking.streams.face": ("Face",),
        "tracking.streams.gaze": ("Gaze",),
        "world.shapes": ("Shape",),
        "world.state": ("Event", "State"),
    }

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"xrapp.{module}"), name)
                return globals()[name]
        raise AttributeError(
            f"module 'xrapp' has no attribute {name!r}", name=name, obj=import_module(__name__)
        )

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
