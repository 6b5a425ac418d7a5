"""A fit as arrays, an animation, marker paths or a table of joint angles."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.files import whole_file
from xrapp.fit.contacts import standing_level
from xrapp.fit.files import Fitted
from xrapp.fit.fingers import animated_fingers, carried_joints, hand_joints
from xrapp.fit.joint_angles import joint_angles
from xrapp.fit.opensim.fitting import OpenSimFit
from xrapp.fit.result import Fit
from xrapp.formats.clips.bvh_writer import write_bvh, write_skeleton_bvh
from xrapp.formats.clips.fingers import with_fingers
from xrapp.formats.clips.glb_figures import Detail
from xrapp.formats.clips.glb_writer import write_glb, write_skeleton_glb
from xrapp.formats.csv_table import Cells, write_rows
from xrapp.formats.markers.arrays import trial_arrays
from xrapp.formats.markers.files import write_trial
from xrapp.formats.mot import write_mot
from xrapp.formats.npz import Arrays, write_npz
from xrapp.hands.hand import NAMES as HAND_JOINT_NAMES
from xrapp.rig import kinematics
from xrapp.rig.body import Source
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.types import Floats
from xrapp.tracking.streams.body import SOURCE_NAMES, body_arrays
from xrapp.tracking.trial import Trial

_ROWS = 4096


def fit_arrays(fitted: Fitted) -> Arrays:
    """Return `time`, `markers/*` as observed, `fit/*`, `body/*`, and any `scapula/*` and `hand/*`."""
    fit, angles = fitted.fit, joint_angles(fitted.fit)
    arrays = trial_arrays(fitted.trial) | {
        "body/names": np.array(fit.segment_names),
        "body/parents": fit.parents,
        "body/positions": fit.positions,
        "body/rotations": fit.rotations,
        "body/source": np.where(fit.inferred, np.int8(Source.INFERRED), np.int8(Source.FITTED)),
        "body/source_names": SOURCE_NAMES,
        "fit/names": np.array(fit.marker_names),
        "fit/positions": fit.markers,
        "fit/residuals": fit.residuals,
        "fit/bridged": fit.bridged,
        "fit/swapped": fit.swapped,
        "fit/angle_names": np.array(list(angles)),
        "fit/angles": np.radians(np.stack(list(angles.values()), axis=1, dtype=np.float32)),
    }
    if fit.model.is_humanoid:
        arrays |= body_arrays(fit.positions, fit.rotations)
    for side, blade in fit.scapulae.items():
        arrays |= {
            f"scapula/{side.label}/{key}": getattr(blade, key)
            for key in ("positions", "rotations", "measured")
        }
    for side, hand in fit.hands.items():
        positions, rotations = hand_joints(side, hand)
        positions[hand.inferred[:, 0]] = rotations[hand.inferred[:, 0]] = np.nan
        arrays |= {f"hand/{side.label}/positions": positions, f"hand/{side.label}/rotations": rotations}
        arrays["hand/names"] = np.array(HAND_JOINT_NAMES)
    return arrays if fit.contacts is None else arrays | {"body/contacts": fit.contacts}


def frame_errors(fit: Fit) -> Floats:
    """Return each frame's RMS (T,) in metres over the markers that it uses, and NaN if it uses none."""
    used = (~fit.bridged).sum(axis=1)
    return np.sqrt(np.sum(fit.residuals**2, axis=1, where=~fit.bridged) / np.where(used > 0, used, np.nan))


def floor_height(fit: Fit) -> float:
    """Return the lowest level that a humanoid rests on, in metres. It is zero unless it clearly is not."""
    return standing_level(fit.positions, ~fit.inferred) if fit.model.is_humanoid else 0.0


def check_format(suffix: str) -> str:
    """Return `.bvh` for `BVH` or `.bvh`, and refuse what cannot be written."""
    suffix = "." + suffix.casefold().lstrip(".")
    if suffix not in WRITERS:
        raise XrappError(f"A fit cannot be written as {suffix}. Choose one of {', '.join(WRITERS)}.")
    return suffix


def write_fit(path: Path, fitted: Fitted) -> None:
    """Write a fit in the format that the name ends in."""
    WRITERS[check_format(path.suffix)](path, fitted)


def _light_clip(fit: Fit) -> Clip:
    """Return `fit.clip()` without its copy in double precision."""
    return Clip(fit.name, fit.rate, fit.model.offsets, fit.positions[:, 0], fit.rotations)


def _write_bvh(path: Path, fitted: Fitted) -> None:
    fit = fitted.fit
    if fit.hands:
        names, parents, offsets, world = with_fingers(_light_clip(fit), animated_fingers(fit))
        local = kinematics.local_rotations(parents, quat.normalize(world))
        return write_skeleton_bvh(path, names, parents, offsets, fit.positions[:, 0], local, fit.rate)
    if fit.model.is_humanoid:
        return write_bvh(path, _light_clip(fit))
    local = kinematics.local_rotations(fit.parents, fit.rotations.astype(float))
    write_skeleton_bvh(
        path, fit.segment_names, fit.parents, fit.model.offsets, fit.positions[:, 0], local, fit.rate
    )


def _write_glb(path: Path, fitted: Fitted) -> None:
    fit = fitted.fit
    if fit.model.is_humanoid:
        left, right = (carried_joints(fit, side) for side in Side)
        return write_glb(path, _light_clip(fit), detail=Detail((left, right)))
    skeleton = (fit.segment_names, fit.parents, fit.model.offsets)
    write_skeleton_glb(path, *skeleton, np.arange(len(fit)) / fit.rate, fit.positions, fit.rotations)


def _write_markers(path: Path, fitted: Fitted) -> None:
    """The model's markers have no gaps. Joint centres are named so that they are not read as markers."""
    fit = fitted.fit
    joints = {f"{name}_JC": path for name, path in zip(fit.segment_names, fit.positions.swapaxes(0, 1))}
    source = fitted.trial
    trial = Trial(
        fit.name,
        fit.rate,
        fit.marker_names,
        fit.markers,
        outputs=joints,
        start_time=source.start_time,
        first_frame=source.first_frame,
        analog=source.analog,
        plates=source.plates,
        events=source.events,
    )
    write_trial(path, trial, np.where(fit.bridged, np.nan, fit.residuals))


def _write_angles(path: Path, fitted: Fitted) -> None:
    fit = fitted.fit
    columns = {"time_s": (fitted.trial.times, 6)}
    columns |= {f"{name}_deg": (values, 3) for name, values in joint_angles(fit).items()}
    columns |= {f"root_{axis}_m": (values, 5) for axis, values in zip("xyz", fit.positions[:, 0].T)}
    columns |= {
        "rms_mm": (frame_errors(fit) * 1000, 2),
        "bridged_markers": (fit.bridged.sum(axis=1), 0),
        "inferred_segments": (fit.inferred.sum(axis=1), 0),
        "frame": (fitted.trial.frame_numbers.astype(float), 0),
    }
    with whole_file(path) as partial, partial.open("wb") as file:
        for first in range(0, len(fit), _ROWS):
            rows = {
                name: Cells(values[first : first + _ROWS], places)
                for name, (values, places) in columns.items()
            }
            write_rows(file, rows, np.ones(min(_ROWS, len(fit) - first), bool))


def _write_motion(path: Path, fitted: Fitted) -> None:
    """An OpenSim model gives its coordinates. Any other gives its angles and its root's position."""
    fit = fitted.fit
    if isinstance(fit, OpenSimFit):
        # OpenSim's tools need a number for every coordinate, so one that is never decided is only flagged.
        never = np.asarray(fit.undecided.all(axis=0))
        values = np.where(fit.undecided & ~never, np.nan, fit.coordinates).T
        coordinates = fit.mechanism.coordinates
        columns = {c.name: np.degrees(v) if c.is_angle else v for c, v in zip(coordinates, values)}
        unmeasured = ", ".join(name for name, flag in zip(columns, never) if flag)
        notes = [f"No marker decides these, so they are not measurements: {unmeasured}."] * bool(unmeasured)
        for note in notes:
            warn(f"{path.name}: {note}")
    else:
        columns = joint_angles(fit) | {f"root_t{axis}": v for axis, v in zip("xyz", fit.positions[:, 0].T)}
        notes = ["These are xrapp's joint angles, and not the coordinates of an OpenSim model."]
    write_mot(path, fitted.trial.times, columns, notes)


WRITERS: dict[str, Callable[[Path, Fitted], None]] = {
    ".bvh": _write_bvh,
    ".glb": _write_glb,
    ".npz": lambda path, fitted: write_npz(path, fit_arrays(fitted)),
    ".csv": _write_angles,
    ".c3d": _write_markers,
    ".trc": _write_markers,
    ".mot": _write_motion,
}
