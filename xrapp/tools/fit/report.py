"""The report of a fit: one HTML page that needs no other file and runs no script."""

import base64
import io
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path

import numpy as np
from PIL import Image

from xrapp.files import whole_file
from xrapp.fit.files import Fitted
from xrapp.fit.joint_angles import joint_angles
from xrapp.fit.result import Fit
from xrapp.rig.spans import runs
from xrapp.spatial.types import Bools, Floats
from xrapp.tools.fit.charts import COLOURS, line_chart, reduce_rows, time_axis
from xrapp.tools.fit.outputs import frame_errors

_SCALE_MM = (0, 5, 10, 20, 40)
_SCALE_COLOURS = np.array([(255, 252, 235), (254, 227, 145), (254, 153, 41), (204, 60, 2), (90, 10, 10)])
_GAP, _REJECTED = (150, 160, 172), (40, 110, 230)
_STRIP_COLUMNS = 4000
_LISTED_SPANS = 12
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 14px/1.4 system-ui, sans-serif; color: #1d2430; background: #fff;
  max-width: 1140px; margin: 2em auto; padding: 0 1em; }
h1 { font-size: 1.7em; overflow-wrap: anywhere; }
h2 { font-size: 1.2em; margin: 2em 0 0.3em; }
p { color: #4a5566; margin: 0.4em 0 0.8em; }
table { border-collapse: collapse; font-size: 12.5px; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 1px 14px 1px 0; vertical-align: middle; }
tr:first-child th { color: #4a5566; font-weight: normal; border-bottom: 1px solid #d5dae1;
  white-space: nowrap; }
svg { display: block; width: 100%; font: 11px system-ui, sans-serif; }
figure { margin: 0 1% 1em 0; width: 32%; min-width: 260px; display: inline-block; }
figcaption { font-weight: 600; padding-left: 10%; }
.wide { width: 100%; }
.number { text-align: right; }
.strip { width: 68%; padding: 0; }
.strip img { display: block; width: 100%; height: 17px; image-rendering: pixelated; }
.axis { position: relative; height: 1.4em; margin-right: -14px; }
.axis span { position: absolute; border-left: 1px solid #9aa3b0; padding-left: 3px; }
.figures div { display: inline-block; background: #f2f4f7; border-radius: 6px;
  padding: 0.5em 1.1em; margin: 0 0.6em 0.6em 0; }
.figures span { display: block; color: #4a5566; }
.figures b { font-size: 1.3em; }
.key { margin-right: 1.1em; white-space: nowrap; }
.key i { display: inline-block; width: 0.9em; height: 0.9em; margin-right: 0.3em; border: 1px solid #d5dae1; }
"""


def write_report(path: Path, fitted: Fitted) -> None:
    """Write each marker's error in each frame, the gaps, the joint angles and the bone lengths."""
    fit, start = fitted.fit, fitted.trial.start_time
    title = escape(fit.name)  # A subject's prefix is often the person's name, and reports get passed on.
    errors = line_chart(
        [(frame_errors(fit) * 1000, COLOURS[0])], fit.rate, (1100, 150), from_zero=True, start=start
    )
    page = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{title}</title><style>{_STYLE}</style></head>
<body><h1>{title}</h1>{_summary(fitted)}
<h2>Error in each frame</h2><p>RMS in mm over the markers that the frame uses.</p>{errors}
<h2>Error of each marker</h2>{_legend(len(fit))}{_markers(fit, start)}
<h2>Gaps</h2>{_gaps(fit, start)}
<h2>Joint angles</h2>{_angles(fit, start)}
<h2>Bones</h2>{_bones(fit)}
</body></html>
"""
    with whole_file(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")


def _summary(fitted: Fitted) -> str:
    trial, fit = fitted.trial, fitted.fit
    missing = np.isnan(fit.residuals)
    figures = {
        "RMS error": f"{fit.rms * 1000:.2f} mm",
        "Weighted": f"{fit.weighted_rms * 1000:.2f} mm",
        "In gaps": f"{missing.mean():.2%}",
        "Rejected": f"{fit.rejected.mean():.2%}",
        "RMS with rejected": f"{fit.rms_with_strays * 1000:.2f} mm",
        "Markers": len(fit.marker_names),
        "Frames": f"{len(fit):,} at {fit.rate:g} Hz",
    }
    unused = ", ".join(name for name in trial.names if name not in fit.marker_names) or "none"
    notes = (
        f"Model: {fit.model.name}, {'calibrated' if fit.model.calibrated else 'as given'}. "
        f"Read in {trial.stored_units} with {trial.stored_up} up. Markers not used: {unused}."
    )
    notes += f" Swapped labels, traded back: {fit.describe_swaps()}." * bool(fit.swaps)
    cards = "".join(f"<div><span>{name}</span><b>{value}</b></div>" for name, value in figures.items())
    doubts = fit.identification.doubts if fit.identification else ()
    warnings = "".join(f"<p><b>{escape(doubt)}</b></p>" for doubt in doubts)
    return f'<div class="figures">{cards}</div>{warnings}<p>{escape(notes)}</p>'


def _legend(frames: int) -> str:
    keys = [*zip(_SCALE_COLOURS.tolist(), (f"{mm} mm" for mm in _SCALE_MM))]
    keys += [(_GAP, "gap"), (_REJECTED, "rejected as stray")]
    note = " Each stripe shows the worst of several frames." if frames > _STRIP_COLUMNS else ""
    return f"<p>{''.join(_key(f'rgb{tuple(colour)}', text) for colour, text in keys)}{note}</p>"


def _markers(fit: Fit, start: float) -> str:
    rows = []
    for marker, residuals, bridged in zip(fit.model.markers, fit.residuals.T, fit.bridged.T):
        millimetres = residuals * 1000
        seen = millimetres[np.isfinite(millimetres)]
        figures = ["", "", ""]
        if len(seen):
            worst = start + np.nanargmax(millimetres) / fit.rate
            figures = [f"{np.sqrt(np.mean(seen**2)):.1f}", f"{seen.max():.1f}", f"{worst:.2f}"]
        cells = "".join(f'<td class="number">{text}</td>' for text in figures)
        rows.append(
            f"<tr><th>{escape(marker.name)}</th><td>{escape(marker.segment)}</td>{cells}"
            f'<td class="strip"><img alt="" src="{_strip(millimetres, bridged)}"></td></tr>'
        )
    titles = "".join(f'<th class="number">{text}</th>' for text in ("RMS mm", "Worst mm", "at s"))
    axis = time_axis(len(fit) / fit.rate, start)
    head = f"<tr><th>Marker</th><th>Segment</th>{titles}<th>{axis}</th></tr>"
    return f'<table class="wide">{head}{"".join(rows)}</table>'


def _strip(millimetres: Floats, bridged: Bools) -> str:
    """Return a picture one pixel high of a marker's error in each frame, as a data address."""
    worst = reduce_rows(np.fmax, millimetres, _STRIP_COLUMNS)
    pixels = np.stack([np.interp(np.nan_to_num(worst), _SCALE_MM, each) for each in _SCALE_COLOURS.T], axis=1)
    missing = np.isnan(millimetres)
    pixels[reduce_rows(np.logical_or, missing, _STRIP_COLUMNS) & ~(worst > _SCALE_MM[-2])] = _GAP
    pixels[reduce_rows(np.logical_or, bridged & ~missing, _STRIP_COLUMNS)] = _REJECTED
    picture = io.BytesIO()
    Image.fromarray(pixels[None].astype(np.uint8)).save(picture, "PNG")
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()


def _gaps(fit: Fit, start: float) -> str:
    rows = []
    for name, residuals, bridged, swapped in zip(
        fit.marker_names, fit.residuals.T, fit.bridged.T, fit.swapped.T
    ):
        missing = np.isnan(residuals)
        for kind, flags in (("gap", missing), ("rejected", bridged & ~missing), ("swapped", swapped)):
            if flags.any():
                spans = start + np.array(runs(flags)) / fit.rate
                listed = ", ".join(f"{first:.2f} to {end:.2f}" for first, end in spans[:_LISTED_SPANS])
                listed += ", ..." * (len(spans) > _LISTED_SPANS)
                longest = np.ptp(spans, axis=1).max()
                rows.append((name, kind, len(spans), f"{flags.mean():.2%}", f"{longest:.2f}", listed))
    if not rows:
        return "<p>Every marker was seen and used in every frame.</p>"
    note = (
        "<p>The fit bridges gaps, which have no error, and rejected samples, whose errors are stated apart. "
        "Swapped ones are traded back and used.</p>"
    )
    return note + _table(("Marker", "Kind", "Count", "Share", "Longest s", "Seconds"), rows)


def _angles(fit: Fit, start: float) -> str:
    """Each angle has one plot, which the left and right side share."""
    plots: dict[str, list[tuple[Floats, str]]] = {}
    for name, values in joint_angles(fit).items():
        side, _, rest = name.partition("_")
        colours: Mapping[str, str] = {"left": COLOURS[1], "right": COLOURS[2]}
        key = rest if side in colours else name
        plots.setdefault(key, []).append((values, colours.get(side, COLOURS[0])))
    figures = "".join(
        f"<figure><figcaption>{escape(name.replace('_', ' '))}</figcaption>"
        f"{line_chart(lines, fit.rate, (360, 140), start=start)}</figure>"
        for name, lines in plots.items()
    )
    note = "Degrees, as the model defines them."
    if fit.model.is_humanoid:
        note = f"Degrees, in the ISB's conventions. {_key(COLOURS[1], 'left')}{_key(COLOURS[2], 'right')}"
    return f'<p>{note}</p><div class="plots">{figures}</div>'


def _bones(fit: Fit) -> str:
    rows = [
        (segment.parent, segment.name, f"{np.linalg.norm(offset) * 1000:.0f}", f"{segment.length:.3f}")
        for segment, offset in zip(fit.model.segments[1:], fit.model.offsets[1:])
    ]
    return _table(("From the joint of", "to that of", "Length mm", "Coefficient"), rows)


def _key(colour: str, text: str) -> str:
    return f'<span class="key"><i style="background:{colour}"></i>{text}</span>'


def _table(titles: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    head = "".join(f"<th>{title}</th>" for title in titles)
    body = "".join(
        "<tr>" + "".join(f"<td>{escape(str(cell))}</td>" for cell in row) + "</tr>" for row in rows
    )
    return f"<table><tr>{head}</tr>{body}</table>"
