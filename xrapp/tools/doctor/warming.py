"""`xrapp doctor --warm`: does each kind of work once on a little made-up data, which fills the cache.

A kernel is compiled for the types that it is called with, and only the real callers know those. So the work
goes through what the commands themselves call, and a kernel that one of them gains is compiled here too.
"""

import tempfile
import warnings
from collections.abc import Callable
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

import numpy as np

from xrapp.app.loop import Loop
from xrapp.errors import XrappWarning
from xrapp.fit.limits.choice import choose_limits
from xrapp.fit.marker_sets import MARKER_SETS, builtin_model
from xrapp.fit.model import Marker
from xrapp.fit.opensim.linkage import resting_segments
from xrapp.fit.opensim.model import Body, Coordinate, Mechanism, OpenSimModel
from xrapp.fit.opensim.solver import CoordinateSolver
from xrapp.fit.solver import Solver
from xrapp.formats.markers.files import write_trial
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.hands.rolls import mend_rolls
from xrapp.interact.grid_routes import cheapest_cells
from xrapp.interact.outlines import outline
from xrapp.motion.search import lay_out
from xrapp.net import peer
from xrapp.progress import progress
from xrapp.render.appearances import Appearances
from xrapp.render.people import People
from xrapp.render.solids import shape_batches
from xrapp.rig.humanoid import Side
from xrapp.rig.limits.anatomy import builtin_shoulders
from xrapp.settings import RunSettings
from xrapp.spatial import blend
from xrapp.spatial.pose import Pose
from xrapp.stage.models import warm_up_calibration
from xrapp.tools.convert import convert
from xrapp.tools.offline import bake, fit_markers
from xrapp.tracking.trial import Trial
from xrapp.ui import mixer
from xrapp.world.scene_file import demo_scene


def warm_cache() -> None:
    """Compile every kernel and generate every built-in asset. That takes no GL, socket or device."""
    with tempfile.TemporaryDirectory(prefix="xrapp-") as folder:
        for number, (label, work) in enumerate(_WORK.items(), 1):
            with progress(f"Preparing {label} ({number} of {len(_WORK)})"), warnings.catch_warnings():
                # What the made-up data lacks is no concern of the user's.
                warnings.simplefilter("ignore", XrappWarning)
                work(Path(folder))


def _run(**settings: Any) -> None:
    with Loop(RunSettings(headless=True, **settings)) as loop:
        for _ in loop:
            pass


def _runs(folder: Path) -> None:
    """A person with tracked hands in the demo room, and the replay of that at another rate."""
    with as_file(files("xrapp_recordings") / "hands.toml") as script:
        _run(inputs=(f"simulator:{script}",), scene=Path("demo"), record=folder / "take.mcap")
    _run(inputs=(f"replay:{folder / 'take.mcap'}",), rate=70.0, seconds=0.2)
    blend.warm_up()
    mixer.warm_up()


def _solid_models(folder: Path) -> None:
    segments = outline(np.array([[(-1.0, 0.0, 0.0), (1.0, 0.0, 0.0), (0.0, 2.0, 0.0)]]), 0.2, 1.8)
    cheapest_cells(1j, -1j, np.c_[segments, np.zeros(len(segments))], 0.2, 0.4)


def _rooms(folder: Path) -> None:
    peer.warm_up()


def _conversions(folder: Path) -> None:
    for suffix in ("npz", "csv", "bvh", "glb"):
        convert([folder / "take.mcap"], folder / f"take.{suffix}")


def _pictures(folder: Path) -> None:
    """The mannequin, an avatar from a file, the scene's shapes, and a headset's hands."""
    for avatar in (None, folder / "take.glb"):
        people = People(Appearances(avatar))
        people.batches(people.warm_up_state())
    shape_batches(demo_scene().shapes())
    mend_rolls(from_hinges(Side.LEFT, Pose(), POSES["relaxed"]))


def _fits(folder: Path) -> None:
    model = builtin_model(next(iter(MARKER_SETS)))
    points = Solver(model).motion(model.pose()[None]).points[:, : len(model.markers)]
    walked = np.linspace(0.0, 0.1, 20)[:, None, None] * (1.0, 0.0, 0.0)
    write_trial(folder / "trial.c3d", Trial("trial", 30.0, model.marker_names, points + walked))
    for limits in ("box", "cone"):
        fit_markers(folder / "trial.c3d", limits=limits)
    mechanism = Mechanism((Body("ground", None, (), Pose()),), (Coordinate("any"),))
    markers = (Marker("any", "ground", (0.0, 0.0, 0.0)),)
    CoordinateSolver(OpenSimModel("any", resting_segments(mechanism), markers, mechanism=mechanism)).warm_up()


def _stage(folder: Path) -> None:
    warm_up_calibration()
    _run(inputs=(f"replay:{folder / 'trial.c3d'}",), seconds=0.2)


def _baking(folder: Path) -> None:
    bake(folder / "take.bvh", output=folder / "library.npz")
    # A user's own library needs an index, although that of the built-in one may be in the cache.
    lay_out(np.eye(64, dtype=np.float32), np.arange(64))


def _limits(folder: Path) -> None:
    rotations = np.array([(0.0, 0.0, 0.0, 1.0)] * 2)
    for limit in (*builtin_shoulders(), *choose_limits("box").values()):
        limit.distance(rotations[0])
        limit.distance(rotations)
        limit.project(rotations)


_WORK: dict[str, Callable[[Path], None]] = {
    "runs and replays": _runs,
    "solid models": _solid_models,
    "rooms": _rooms,
    "conversions": _conversions,
    "pictures and the headset": _pictures,
    "the marker solver": _fits,
    "the stage": _stage,
    "baking": _baking,
    "joint limits": _limits,
}
"""In order, since some take the files of those before."""
