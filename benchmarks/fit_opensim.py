"""The fit of an `.osim` model beside OpenSim's own IK: `python benchmarks/fit_opensim.py [MODEL TRC]`.

Both have equal weights and their default accuracy. Times are processor time on one thread, with the model
and the trial already read.
"""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from fit import TASK, seconds_of

from xrapp.fit.opensim.file import read_osim
from xrapp.fit.opensim.fitting import fit_opensim
from xrapp.formats.markers.files import read_trial
from xrapp.spatial.types import Floats

LABS = TASK.parents[1] / "labs"


def opensim_ik(path: Path, trc: Path, names: tuple[str, ...]) -> tuple[float, dict[str, Floats]]:
    """Return the seconds in the solver's own calls, and each coordinate's path in radians or metres."""
    import opensim as osim

    osim.Logger.removeFileSink()
    osim.Logger.setLevelString("off")
    model, weights = osim.Model(str(path)), osim.SetMarkerWeights()
    model.updForceSet().clearAndDestroy()  # IK needs no muscles, and they would only slow it.
    state = model.initSystem()
    for name in names:
        weights.cloneAndAppend(osim.MarkerWeight(name, 1.0))
    reference = osim.MarkersReference(str(trc), weights)
    solver = osim.InverseKinematicsSolver(model, reference, osim.SimTKArrayCoordinateReference())
    solver.setAccuracy(1e-5)
    coordinates, rows, seconds = list(model.getCoordinateSet()), [], 0.0
    for moment in reference.getMarkerTable().getIndependentColumn():
        state.setTime(moment)
        began = time.thread_time()
        solver.track(state) if rows else solver.assemble(state)
        seconds += time.thread_time() - began
        rows.append([each.getValue(state) for each in coordinates])
    return seconds, dict(zip((each.getName() for each in coordinates), np.array(rows).T))


def main() -> None:
    given = [Path(each).resolve() for each in sys.argv[1:]]
    path, trc = given or (LABS / "walking1.osim", LABS / "walking1.trc")
    model, trial = read_osim(path), read_trial(trc, up="Y")
    fit, ours = fit_opensim(trial, model), seconds_of(lambda: fit_opensim(trial, model))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        theirs, paths = opensim_ik(path, trc, fit.marker_names)
    print(f"xrapp, the whole fit with its search {1000 * ours / len(trial):9.3f} ms a frame")
    print(f"OpenSim, solver calls only           {1000 * theirs / len(trial):9.3f} ms a frame")
    print(f"{theirs / ours:.0f} times as fast")
    errors = {
        name: float(np.sqrt(np.nanmean((angles - np.degrees(paths[name])) ** 2)))
        for name, angles in fit.own_angles().items()
        if np.isfinite(angles).any()
    }
    worst = max(errors, key=errors.__getitem__)
    overall = np.sqrt(np.mean(np.square(list(errors.values()))))
    print(f"{len(errors)} angles differ by {overall:.2f} degrees RMS, and {worst} most: {errors[worst]:.2f}")


if __name__ == "__main__":
    main()
