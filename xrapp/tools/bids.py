"""Recordings, captures and marker files as a Motion-BIDS dataset, to which later ones can be added."""

import csv
import io
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import xrapp
from xrapp.errors import XrappError
from xrapp.files import read_text, whole_file
from xrapp.outputs import check_output
from xrapp.progress import track
from xrapp.recording.kinds import Kind
from xrapp.recording.loading import read_columns
from xrapp.recording.reader import Recording
from xrapp.recording.spool import BLOCK_ROWS, Columns, Spool
from xrapp.settings import DEFAULT_NAME

_SYSTEMS = {
    "headset": "The head and the hands as they were measured.",
    "shown": "The hands as they were drawn under a distortion. They are no measurement.",
    "body": "The body as it was shown. Joints that nothing tracked are inferred.",
    "markers": "Optical markers as they were observed.",
}
_COMPONENTS = {"POS": ("x", "y", "z"), "ORNT": ("quat_x", "quat_y", "quat_z", "quat_w")}
_WORLD = {
    "Description": "World space: +X right, +Y up and -Z forward, with the floor at y = 0.",
    "SpatialAxes": "RSP",
    "RotationRule": "right-hand",
}
_EVENT_COLUMNS = {
    "trial_type": {"Description": "A mark's label, an event's name, or `trial` for the span of a trial."},
    "trial": {"Description": "The number of the trial in which it happened."},
    "data": {"Description": "The event's details as JSON."},
}


class _Points(NamedTuple):
    """The positions or the rotations of some tracked points."""

    key: str
    kind: str
    names: Sequence[str]


def write_bids(inputs: Sequence[Path], folder: Path, force: bool, **options: Any) -> list[Path]:
    """Add each input as a run of its own person's. `options` are those of `read_columns`."""
    description = folder / "dataset_description.json"
    if folder.is_file() or folder.suffix.lower() in (".mcap", ".npz", ".csv", ".c3d"):
        raise XrappError(f"--bids writes a folder, and {folder} names a file. Give the folder last.")
    if not force and not description.exists() and any(folder.glob("[!.]*")):
        raise XrappError(f"{folder} holds files and is no BIDS dataset. Name a new folder, or add --force.")
    check_output(description, force=True)
    written: list[Path] = []
    for path in inputs:
        with Spool() as spool, ExitStack() as partials:
            columns = read_columns([path], spool, **options)
            files = _run_files(path, columns, folder)
            if not description.exists():
                made_by = [{"Name": "xrapp", "Version": xrapp.__version__}]
                about = {"Name": folder.resolve().name, "BIDSVersion": "1.10.0", "DatasetType": "raw"}
                files[description] = _json(about | {"GeneratedBy": made_by})
            for target in files:
                check_output(target, inputs, force or target.name.endswith("_scans.tsv"))
            for target, pieces in track(list(files.items()), f"Writing {path.stem}"):
                with partials.enter_context(whole_file(target)).open(
                    "w", encoding="utf-8", newline=""
                ) as file:
                    file.writelines(pieces)
            written += files
    return list(dict.fromkeys(written))


def _run_files(path: Path, columns: Columns, folder: Path) -> dict[Path, Iterable[str]]:
    systems = {name: points for name, points in _systems(columns).items() if points}
    if not systems or len(time := np.asarray(columns.get("time", ()))) < 2 or not np.ptp(time):
        raise XrappError(f"{path} holds no motion of its own to export. An observer's recording has none.")
    arrays = (np.asarray(columns.get(f"events/{key}", ())).tolist() for key in ("time", "name", "data"))
    events = [(seconds, name, json.loads(text)) for seconds, name, text in zip(*arrays)]
    person = str(columns.get("name", DEFAULT_NAME))
    subject = "sub-" + (_label(_participant(events, person)) or _label(path.stem) or "1")
    settings = Recording(path).header.settings if Kind.RECORDING.includes(path) else {}
    task = _label(Path(str(settings.get("script") or "")).stem) or "xrapp"
    start = f"{subject}_task-{task}"
    began = columns.get("utc_start")
    scan = {"acq_time": "n/a" if began is None else _utc(float(np.asarray(began))), "source": path.name}
    listing = folder / subject / f"{subject}_scans.tsv"
    scans = _read_scans(listing)
    run = _run_number(start, scan, scans, folder / subject / "motion")
    files: dict[Path, Iterable[str]] = {}
    for system, points in systems.items():
        stem = folder / subject / "motion" / f"{start}_tracksys-{system}_run-{run}"
        for ending, pieces in _system_files(task, system, points, columns).items():
            files[stem.with_name(f"{stem.name}_{ending}")] = pieces
        name = f"motion/{stem.name}_motion.tsv"
        scans[name] = scans.get(name, {}) | {"filename": name} | scan
    if rows := _event_rows(events, columns, person, float(time[0]), float(time[-1])):
        stem = folder / subject / "motion" / f"{start}_run-{run}_events"
        files[stem.with_suffix(".tsv")] = _table(rows)
        files[stem.with_suffix(".json")] = _json(_EVENT_COLUMNS)
    files[listing] = _table(list(scans.values()))
    if not listing.with_suffix(".json").exists():
        files[listing.with_suffix(".json")] = _json(
            {"source": {"Description": "The file that was converted."}}
        )
    return files


def _systems(columns: Columns) -> dict[str, list[_Points]]:
    def points(prefix: str, names: Sequence[str], plural: str = "s") -> list[_Points]:
        keys = {f"{prefix}/position{plural}": "POS", f"{prefix}/rotation{plural}": "ORNT"}
        found = [_Points(key, kind, names) for key, kind in keys.items() if key in columns and len(names)]
        starts = range(0, len(columns[found[0].key]), BLOCK_ROWS) if found else ()
        return found if any(np.isfinite(_rows(columns, found[0], each)).any() for each in starts) else []

    def names(key: str, prefix: str = "") -> list[str]:
        return [prefix + each for each in np.asarray(columns.get(key, ())).tolist()]

    def hands(prefix: str) -> list[_Points]:
        return [p for s in ("left", "right") for p in points(f"{prefix}/{s}", names("hand/names", f"{s}_"))]

    return {
        "headset": points("head", ["head"], "") + hands("hand"),
        "shown": hands("shown/hand"),
        "body": points("body", names("body/names")),
        "markers": points("markers", names("markers/names")),
    }


def _rows(columns: Columns, points: _Points, start: int) -> Any:
    rows = slice(start, start + BLOCK_ROWS)
    values = np.array(columns[points.key][rows], float)
    if points.key.startswith("head/") and "head/tracked" in columns:
        values[~columns["head/tracked"][rows]] = np.nan
    return values.reshape(len(values), -1)


def _system_files(
    task: str, system: str, points: list[_Points], columns: Columns
) -> dict[str, Iterable[str]]:
    time = columns["time"][:]
    headers = ("name", "component", "type", "tracked_point", "units", "reference_frame")
    channels = [("latency", "n/a", "LATENCY", "n/a", "s", "n/a")] + [
        (f"{name}_{part}", part, each.kind, name, "m" if each.kind == "POS" else "n/a", "world")
        for each in points
        for name in each.names
        for part in _COMPONENTS[each.kind]
    ]
    steps = np.diff(time)
    about = {
        "TaskName": task,
        "TrackingSystemName": system,
        "Description": _SYSTEMS[system],
        "SamplingFrequency": round(1 / float(np.median(steps[steps > 0])), 3),
        "SamplingFrequencyEffective": round(len(steps) / float(np.ptp(time)), 3),
        "RecordingDuration": float(np.ptp(time)),
        "MissingValues": "n/a",
        "SoftwareVersions": f"xrapp {xrapp.__version__}",
        "MotionChannelCount": len(channels),
        "TrackedPointsCount": len({each[3] for each in channels[1:]}),
        **{f"{kind}ChannelCount": sum(e[2] == kind for e in channels) for kind in (*_COMPONENTS, "LATENCY")},
    }

    def samples() -> Iterator[str]:
        line = "\t".join(["%.6f"] * len(channels)) + "\n"
        for start in range(0, len(time), BLOCK_ROWS):
            latency = time[start : start + BLOCK_ROWS, None] - time[0]
            rows = np.hstack([latency, *(_rows(columns, each, start) for each in points)])
            yield ((line * len(rows)) % tuple(rows.ravel().tolist())).replace("nan", "n/a")

    return {
        "motion.tsv": samples(),
        "motion.json": _json(about),
        "channels.tsv": _table([dict(zip(headers, each)) for each in channels]),
        "channels.json": _json({"reference_frame": {"Levels": {"world": _WORLD}}}),
    }


def _event_rows(
    events: list[tuple[float, str, Any]], columns: Columns, person: str, zero: float, last: float
) -> list[dict[str, Any]]:
    """Onsets count from the first sample. A participant's details stay out of what is for sharing."""
    keys = ("person", "number", "start", "end")
    trials = zip(*(np.asarray(columns.get(f"trials/{key}", ())).tolist() for key in keys))
    spans = sorted((start, end, number) for whose, number, start, end in trials if whose == person)
    starts = np.array([start for start, _, _ in spans])
    shown_for = defaultdict[Any, Any](lambda: None)
    shown_for |= {
        data.get("number"): data.get("seconds") for _, name, data in events if name == "stimulus_off"
    }
    rows = []
    for seconds, name, data in events:
        index = int(np.searchsorted(starts, seconds, "right")) - 1
        span = spans[index] if index >= 0 and seconds <= spans[index][1] else None
        duration, kind = 0.0, data.get("label", name) if name == "mark" else name
        if name == "stimulus_on":
            duration = shown_for[data.get("number")]
        elif name == "trial_start" and span and data.get("person", person) == person:
            duration, kind = min(span[1], last) - seconds, "trial"
        if name != "details":
            times = {"onset": round(seconds - zero, 6), "duration": duration and round(duration, 6)}
            rows.append(times | {"trial_type": kind, "trial": span and span[2], "data": json.dumps(data)})
    return rows


def _participant(events: list[tuple[float, str, Any]], person: str) -> str:
    for wanted in ("details", "trial_start"):
        for _, name, data in events:
            if name == wanted and data.get("person", person) == person and "participant" in data:
                return str(data["participant"])
    return "" if person == DEFAULT_NAME else person


def _label(text: str) -> str:
    """BIDS takes only plain letters and digits. A letter that has no plain form gives its code."""
    signs = filter(str.isalnum, unicodedata.normalize("NFKD", text))
    return "".join(each if each.isascii() else f"u{ord(each):x}" for each in signs)[:64]


def _utc(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _read_scans(path: Path) -> dict[str, dict[str, str]]:
    text = read_text(path, 1 << 24) if path.exists() else ""
    rows = list(csv.DictReader(io.StringIO(text, newline=None), delimiter="\t"))
    if not all(row.get("filename") and None not in row for row in rows):
        raise XrappError(f"{path} is no table of scans, with tabs and a column `filename`. Mend it.")
    return {row["filename"]: row for row in rows}


def _run_number(start: str, scan: dict[str, str], scans: dict[str, dict[str, str]], folder: Path) -> int:
    """A file that was converted before keeps its number, and any other takes the first free one."""
    identity = "source" if scan["acq_time"] == "n/a" else "acq_time"
    for name, row in scans.items():
        found = re.fullmatch(rf"motion/{start}_tracksys-\w+_run-(\d+)_motion.tsv", name)
        if found and row.get(identity) == scan[identity]:
            return int(found[1])
    return next(number for number in count(1) if not any(folder.glob(f"{start}_*run-{number}_*")))


def _json(value: dict[str, Any]) -> list[str]:
    return [json.dumps(value, indent=2, ensure_ascii=False), "\n"]


def _table(rows: list[dict[str, Any]]) -> list[str]:
    headers = list(dict.fromkeys(key for row in rows for key in row))
    lines: list[list[Any]] = [headers, *([row.get(key) for key in headers] for row in rows)]
    return ["\t".join(map(_cell, line)) + "\n" for line in lines]


def _cell(value: Any) -> str:
    """Text that a spreadsheet would run as a formula gets a `'` before it."""
    if isinstance(value, str):
        return re.sub(r'^(?=[=+\-@"])', "'", re.sub(r"[\s\ud800-\udfff]", " ", value).strip()) or "n/a"
    return "n/a" if value is None else str(value)
