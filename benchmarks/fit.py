"""The marker solver beside its peers on the gait task: `python benchmarks/fit.py [--peers PYTHON]`.

PYTHON is an interpreter (3.12 or 3.13) with `pip install scipy opensim` and `pip install --no-deps
pymomentum-core`. Times are processor time on one thread.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from xrapp.fit.fitting import fit_trial, observed_markers, prepare_model
from xrapp.fit.model import Model
from xrapp.fit.model_file import load_model
from xrapp.fit.solver import Solver
from xrapp.fit.tracker import ITERATIONS, Tracker, live_solver
from xrapp.formats.markers.files import read_trial
from xrapp.spatial.types import Floats
from xrapp.tracking.trial import Trial

TASK = Path(__file__).resolve().parents[2] / "shared" / "data" / "markers" / "gait-task" / "task_walk.json"


def seconds_of(call: Callable[[], object], repeats: int = 15) -> float:
    call()
    times = []
    for _ in range(repeats):
        began = time.thread_time()
        call()
        times.append(time.thread_time() - began)
    return statistics.median(times)


def weighted_mm(model: Model, fitted: Floats, markers: Floats) -> float:
    return 1000 * float(
        np.sqrt(np.average(((fitted - markers) ** 2).sum(axis=2).mean(axis=0), weights=model.weights))
    )


def run_peer(python: str, peer: str, markers: Floats, start: Floats) -> tuple[float, Floats] | None:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder) / "task.npz", markers=markers, start=start)
        command = [
            python,
            str(Path(__file__).with_name("fit_peers.py").resolve()),
            peer,
            str(TASK),
            "task.npz",
        ]
        single = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        done = subprocess.run(command, cwd=folder, env=single, capture_output=True, encoding="utf-8")
    if done.returncode:
        print(f"{peer} did not run: {done.stderr.strip().splitlines()[-1:]}")
        return None
    result = json.loads(done.stdout.splitlines()[-1])
    return statistics.mean(result["seconds"]), np.array(result["fitted"])


def compare(model: Model, trial: Trial, python: str) -> None:
    markers, solver = observed_markers(model, trial).astype(float), Solver(model, plain=True)
    fit, tracker = fit_trial(trial, model, plain=True), Tracker(model)
    staged = live_solver(model)

    def in_one_call() -> Floats:
        solver.parameters = fit.parameters[0]
        return solver.follow(markers)[0]

    def frame_by_frame() -> Floats:
        solver.parameters = fit.parameters[0]
        return np.array([(solver.solve(frame), solver.parameters)[1] for frame in markers])

    def as_a_stage() -> Floats:
        staged.parameters = fit.parameters[0]
        return np.array([(staged.solve(frame, ITERATIONS), staged.parameters)[1] for frame in markers])

    def live() -> Floats:
        tracker.resume(fit.parameters[0])
        return np.array(
            [
                (tracker.step(frame, 1 / trial.rate, fit.parameters[0]), tracker.markers)[1]
                for frame in markers
            ]
        )

    def whole() -> Floats:
        return fit_trial(trial, model, plain=True).parameters

    ways = {
        "xrapp, all frames in one call": in_one_call,
        "xrapp, one call a frame": frame_by_frame,
        "xrapp, one call a frame, as a live stage": as_a_stage,
        "xrapp, fit_trial with set-up and search": whole,
    }
    rows = {name: (seconds_of(way) / len(markers), solver.motion(way()).points) for name, way in ways.items()}
    rows["xrapp, a live stage's whole step"] = seconds_of(live) / len(markers), live()
    for peer, name in (("momentum", "Momentum, solve calls only"), ("opensim", "OpenSim, track calls only")):
        if result := run_peer(python, peer, markers, fit.parameters[0]):
            rows[name] = result
    ours = next(iter(rows.values()))[0]
    print(f"{'Solver':42}{'ms a frame':>11}{'times':>8}{'weighted RMS mm':>17}")
    for name, (seconds, fitted) in rows.items():
        print(
            f"{name:42}{1000 * seconds:11.3f}{seconds / ours:8.1f}{weighted_mm(model, fitted, markers):17.3f}"
        )


def calibration(model: Model, trial: Trial) -> None:
    first, second = trial.cut(0, len(trial) // 2), trial.cut(len(trial) // 2)
    even = replace(model, markers=tuple(replace(marker, weight=1.0) for marker in model.markers))
    print("\nCalibrated on the first half, fitted to the second")
    for name, each in (("all weights 1", even), ("the task's weights", model)):
        fit = fit_trial(second, each, calibrate=first)
        seconds = seconds_of(lambda each=each: prepare_model(first, each), 3)
        print(
            f"{name:20} RMS {1000 * fit.rms:.2f} mm, "
            f"weighted {1000 * fit.weighted_rms:.2f} mm, in {seconds:.2f} s"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON")
    python = parser.parse_args().peers
    model, trial = load_model(TASK), read_trial(TASK.with_name("motion_capture_walk.trc"))
    compare(model, trial, str(Path(python).absolute()) if Path(python).exists() else python)
    calibration(model, trial)


if __name__ == "__main__":
    main()
