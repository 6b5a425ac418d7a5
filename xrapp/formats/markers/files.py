"""Reading and writing marker trials, whichever stage exported them."""

from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.files import check_readable, whole_file
from xrapp.formats.markers import exports, trc
from xrapp.formats.markers.arrays import arrays_trial, trial_arrays
from xrapp.formats.markers.axes import METRES, TO_Y_UP, check_units, check_up
from xrapp.formats.markers.c3d import QUANTITIES, read_c3d
from xrapp.formats.markers.c3d_writer import c3d_unit, write_c3d
from xrapp.formats.markers.points import StoredPoints, Timing
from xrapp.formats.markers.sorting import sort_points, turn, turned_trial
from xrapp.formats.markers.table import Table
from xrapp.formats.npz import read_npz, write_npz
from xrapp.spatial.types import Floats
from xrapp.tracking.trial import Trial

TRIAL_SUFFIXES = (".c3d", ".trc", ".csv", ".tsv")
"""`read_trial` also takes an `.npz` with marker keys."""

_TEXT_READERS = (
    (trc.FIRST_CELL, trc.read_trc),
    (exports.MOTIVE_CELL, exports.read_motive),
    (exports.QUALISYS_CELL, exports.read_qualisys),
    (exports.NEXUS_CELL, exports.read_nexus),
    (exports.COLUMNS_CELL, exports.read_columns),
)


def read_trial(path: Path, units: str | None = None, up: str | None = None) -> Trial:
    """Return a marker file's trial. `units` (m, cm, mm, ...) and `up` (Y, Z, ...) overrule what is found."""
    path, units, up = Path(path), units and check_units(units), up and check_up(up)
    suffix = path.suffix.casefold()
    if suffix == ".npz":
        trial = arrays_trial(path, read_npz(path, "arrays"))
        return turned_trial(trial, TO_Y_UP[up or "Y"], METRES[units or "m"], "Y") if units or up else trial
    check_readable(path)
    if suffix not in (*TRIAL_SUFFIXES, ".txt"):
        raise XrappError(f"{path} is no marker file. These can be read: {', '.join(TRIAL_SUFFIXES)}, .npz.")
    # Damaged numbers overflow or are signalling NaNs. Both end as gaps.
    with np.errstate(over="ignore", invalid="ignore"):
        return sort_points(path, read_c3d(path) if suffix == ".c3d" else _read_text(path), units, up)


def write_trial(path: Path, trial: Trial, residuals: Floats | None = None) -> None:
    """Write C3D (Z up), TRC (mm, Y up) or `.npz`. TRC has no place for angles, forces, channels or events.

    Only C3D keeps `residuals`, (T, M) metres, with NaN for a sample that was filled in.
    """
    suffix = path.suffix.casefold()
    if suffix == ".npz":
        return write_npz(path, trial_arrays(trial))
    if suffix not in (".c3d", ".trc"):
        raise XrappError(f"{path} cannot hold markers. Name a .c3d, .trc or .npz file.")
    modelled = [name for name in trial.outputs if name not in trial.output_units]
    labels = [*trial.names, *modelled]
    labels += [f"*{len(labels) + i}" for i in range(trial.unlabelled.shape[1])]
    if not labels:
        raise XrappError(f"{trial.name} has no markers to write to {path}.")
    parts = [trial.positions, *(trial.outputs[name][:, None] for name in modelled), trial.unlabelled]
    up, unit = ("Z", c3d_unit(trial)) if suffix == ".c3d" else ("Y", "mm")
    points = turn(np.concatenate(parts, axis=1), TO_Y_UP[up].T / METRES[unit])
    with whole_file(path) as partial:
        if suffix == ".trc":
            timing = Timing(trial.rate, trial.start_time, trial.first_frame)
            return trc.write_trc(partial, path.name, labels, points, timing)
        lists: dict[str, list[str]] = {"MODELED_MARKERS": modelled}
        groups = {unit: group for group, (_, unit) in QUANTITIES.items() if unit}
        for name, unit in trial.output_units.items():
            lists.setdefault(groups.get(unit, "SCALARS"), []).append(name)
        if trial.output_units:
            points = np.concatenate(
                [points, *(trial.outputs[n][:, None] for n in trial.output_units)], axis=1
            )
        write_c3d(
            partial,
            [*labels, *trial.output_units],
            points,
            trial,
            lists,
            None if residuals is None else residuals * 1000,
        )


def describe_trial(path: Path, units: str | None = None, up: str | None = None) -> list[str]:
    """Return lines for `xrapp info`."""
    trial = read_trial(path, units, up)
    lines = [
        f"Marker trial: {len(trial)} frames at {trial.rate:g} Hz ({len(trial) / trial.rate:.2f} s)",
        f"Stored in {trial.stored_units}, {trial.stored_up} up",
    ]
    if trial.start_time or trial.first_frame != 1:
        lines.append(f"Begins with frame {trial.first_frame}, at {trial.start_time:.12g} s")
    for name in trial.subjects:
        subject = trial.subject(name)
        missing = np.isnan(subject.positions[..., 0]).mean()
        title = f"Subject {name}: " if name else ""
        lines.append(f"{title}{len(subject.names)} markers, {missing:.1%} in gaps: {_listed(subject.names)}")
    if trial.unlabelled.shape[1]:
        lines.append(f"{trial.unlabelled.shape[1]} unlabelled points")
    if trial.body_names:
        lines.append(f"{len(trial.body_names)} rigid bodies: {_listed(trial.body_names)}")
    if trial.outputs:
        lines.append(f"{len(trial.outputs)} model outputs: {_listed(tuple(trial.outputs), 12)}")
    if analog := trial.analog:
        rate = trial.rate * analog.values.shape[1]
        lines.append(f"{len(analog.names)} analog channels at {rate:g} Hz: {_listed(analog.names, 12)}")
    if trial.plates:
        lines.append(f"Force plates: {len(trial.plates.types)}")
    if trial.events:
        lines.append(f"Events: {len(trial.events)}")
    return lines


def _listed(names: tuple[str, ...], most: int = 80) -> str:
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")


def _read_text(path: Path) -> StoredPoints:
    table = Table(path)
    for first_cell, read in _TEXT_READERS:
        if table.seek(first_cell):
            return read(table)
    raise XrappError(
        f"{path} holds no marker trajectories that can be read. Export it with its header, as TRC, "
        "as CSV from Nexus (with Trajectories) or Motive, as TSV from QTM, or as C3D. "
        "A plain table needs the columns time, LKNE_X, LKNE_Y, LKNE_Z and so on."
    )
