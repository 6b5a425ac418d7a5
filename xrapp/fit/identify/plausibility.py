"""Judges an identification: whether it is a person at all, and which joints it leaves in doubt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xrapp.fit.identify import sites
from xrapp.fit.identify.body import BodyFit
from xrapp.fit.identify.search import Candidate
from xrapp.fit.identify.skeleton import MEASURE_NAMES, part_of, skeleton, usual_angles
from xrapp.fit.marker_sets import MIN_MARKERS
from xrapp.rig import humanoid
from xrapp.spatial.types import Bools, Floats, Ints

RIVAL = 3.0
"""A reading within this cost of the best, so at least a twentieth as probable, may be the true one."""
SURPRISE = 5.0
"""A site that costs a label this much more than its cheapest is not where its name says."""
_JOINTS = {
    "spine": "back",
    "chest": "back",
    "upperChest": "back",
    "neck": "neck",
    "head": "neck",
    "UpperArm": "shoulder",
    "LowerArm": "elbow",
    "Hand": "wrist",
    "UpperLeg": "hip",
    "LowerLeg": "knee",
    "Foot": "ankle",
}
_MISPLACED = 6.0
"""Standard deviations from a landmark's usual place."""
_BACK = {"PSI", "BWT", "SACR"}
_MAIN_ANGLES = ("UpperLeg.x", "LowerLeg.flexion", "LowerArm.flexion")


class Verdict(NamedTuple):
    faults: list[str]
    """Why the markers should not be fitted this way."""
    doubts: list[str]
    """What may be wrong in a result that is still worth having."""


def joint_name(segment: int) -> str:
    """Return words such as `left knee` for the joint that turns a segment, or none for a minor one."""
    name = humanoid.NAMES[segment]
    part = part_of(name)
    return f"{name.removesuffix(part)} {_JOINTS[part]}".strip() if part in _JOINTS else ""


def judge(ranked: Sequence[Candidate], labels: Sequence[str], excess: Floats, rigid: Bools) -> Verdict:
    """Judge the best of the `ranked` readings.

    `excess` (M,) is what each label's site costs beyond its cheapest, and infinite if it names nothing.
    `rigid` (M, M) are the pairs that are close and keep their distance.
    """
    fit, verdict = ranked[0].fit, Verdict([], [])
    trusted = (excess[fit.on] < SURPRISE).mean() > 0.5
    _judge_whole(fit, labels, trusted, verdict)
    off = fit.chosen == sites.OFF_BODY
    if not trusted and (lost := np.flatnonzero(off & rigid[:, ~off].any(axis=1))).size > 1:
        verdict.faults.append(f"{_listed(labels, lost)} move with the body, but suit no place on it.")
    if off.mean() > 0.3:
        verdict.doubts.append(
            f"Only {len(fit.on)} of {len(off)} markers suit the body, so some limbs may be guessed. "
            "If more are on it, give a name map as --model."
        )
    doubts = _angle_doubts(ranked, labels, trusted, verdict)
    for k in np.flatnonzero(
        (fit.misplacements > _MISPLACED) & sites.IS_LANDMARK[fit.chosen[fit.on]]
    ).tolist():
        site = sites.SITES[fit.chosen[fit.on[k]]]
        if joint := joint_name(humanoid.INDEX[site.segment]):
            doubts.setdefault(joint, f"{labels[fit.on[k]]} is far from the usual place of the {site.words}")
    _judge_pelvis(fit, labels, excess, verdict)
    verdict.doubts.extend(f"The {joint} is in doubt: {why}." for joint, why in doubts.items())
    return verdict


def _judge_whole(fit: BodyFit, labels: Sequence[str], trusted: bool, verdict: Verdict) -> None:
    count, segments = len(fit.on), len(set(sites.SEGMENTS[fit.chosen[fit.on]].tolist()))
    if count < (MIN_MARKERS if trusted else 2 * MIN_MARKERS) or segments < (3 if trusted else 5):
        verdict.faults.append(f"only {count} of them were found on a body, on {segments} of its segments.")
    elif not trusted and not _has_whole_legs(fit):
        # Without feet, an upper body can pass for a pelvis with one leg and one arm.
        verdict.faults.append("their names say little, and too few feet show which way the person faces.")
    elif not trusted and count < 0.8 * len(labels):
        verdict.faults.append(f"their names say little, and {len(labels) - count} suit no place on a body.")
    elif np.nanmedian(fit.errors) > 0.015 or fit.cost > (-2.0 if trusted else -4.0) * count:
        verdict.faults.append("they neither lie nor move as markers on a person do.")
    for name, amount in zip(MEASURE_NAMES, fit.measures.tolist()):
        if abs(amount) > 4:
            verdict.faults.append(f"the {name} would be far too {'great' if amount > 0 else 'small'}.")


def _judge_pelvis(fit: BodyFit, labels: Sequence[str], excess: Floats, verdict: Verdict) -> None:
    """Any tilt of the pelvis fits its markers as well as another, so both hips rest on its landmarks."""
    segments = sites.SEGMENTS[fit.chosen[fit.on]]
    own = np.flatnonzero(segments == humanoid.HIPS)
    if len(own) < 3 or not np.isin(segments, humanoid.UPPER_LEG).any():
        return
    placed = [sites.SITES[k] for k in fit.chosen[fit.on[own]]]
    for k, site in zip(own.tolist(), placed):
        if site.is_landmark and not site.is_centre and fit.misplacements[k] > _MISPLACED:
            why = f"{labels[fit.on[k]]} is far from the usual place of the {site.words}"
            if fit.misplacements[k] > 1.5 * _MISPLACED or excess[fit.on[k]] >= SURPRISE:
                verdict.faults.append(f"the left hip and the right hip are in doubt, since {why}.")
            else:
                verdict.doubts.append(f"The left hip and the right hip are in doubt: {why}.")
    parts = {site.part for site in placed}
    has_front = len({site.side for site in placed if site.part in ("ASI", "FWT")}) == 2
    has_back = parts & _BACK
    if not (has_front and has_back):
        why = f"too few landmarks at the {'back' if has_front else 'front'} of the pelvis show its tilt"
        # Unless its name says otherwise, any of the other markers may be a front landmark after all.
        others = [k for k, site in zip(fit.on[own].tolist(), placed) if site.part not in _BACK]
        if has_front or (excess[others] < SURPRISE / 2).all():
            verdict.doubts.append(f"The flexion of the left hip and the right hip may be offset: {why}.")
        else:
            verdict.faults.append(f"the left hip and the right hip are in doubt, since {why}.")


def _has_whole_legs(fit: BodyFit) -> bool:
    """Return whether there is a foot, and each leg that has markers has some on its foot."""
    beyond = skeleton().carries[:, sites.SEGMENTS[fit.chosen[fit.on]]].sum(axis=1) > 0
    legs, feet = beyond[list(humanoid.UPPER_LEG)], beyond[list(humanoid.FOOT)]
    return bool(feet.any() and (legs == feet).all())


def _angle_doubts(
    ranked: Sequence[Candidate], labels: Sequence[str], trusted: bool, verdict: Verdict
) -> dict[str, str]:
    """Return a reason for each joint in doubt. A grave doubt of a hip, a knee or an elbow is a fault."""
    best, model = ranked[0].fit, skeleton()
    joints = [joint_name(segment) for segment in best.angle_segments]
    is_main = np.array([name.endswith(_MAIN_ANGLES) for name in model.angle_names])
    seen, doubts = _observed(best) & np.array(joints, bool), dict[str, str]()
    for rival in ranked[1:]:
        if rival.cost > ranked[0].cost + RIVAL:
            break
        changed = np.flatnonzero(sites.GROUPS[rival.fit.chosen] != sites.GROUPS[best.chosen])
        apart = np.degrees(np.sqrt(((rival.fit.motion.angles - best.motion.angles) ** 2).mean(axis=0)))
        for k in np.flatnonzero(seen & (apart > np.where(is_main, 10, 25))).tolist() if len(changed) else ():
            why = f"another reading of {_listed(labels, changed)} moves it by {apart[k]:.0f} degrees"
            if is_main[k] and apart[k] > (20 if trusted else 12) and not verdict.faults:
                verdict.faults.append(f"the {joints[k]} is in doubt, since {why}.")
            doubts.setdefault(joints[k], why)
    for k in np.flatnonzero(seen & is_main & (best.angle_doubts > np.radians(8))).tolist():
        amount = np.degrees(best.angle_doubts[k])
        doubts.setdefault(joints[k], f"too few landmarks place it, so it may be {amount:.0f} degrees off")
    for k in np.flatnonzero(seen & _out_of_range(best.motion.angles)).tolist():
        doubts.setdefault(joints[k], "it stays at the end of its range")
        if not trusted and not verdict.faults:
            verdict.faults.append(f"the {joints[k]} would stay at the end of its range.")
    return doubts


def _out_of_range(angles: Floats) -> Bools:
    """Return (A,): which of `angles` (F, A) are at a limit and far from usual in most frames."""
    (low, high), (mean, deviation) = skeleton().ranges.T, usual_angles()
    at_limit = (angles < low + 0.03) | (angles > high - 0.03)
    return (at_limit & (np.abs(angles - mean) > np.maximum(2 * deviation, 0.5))).mean(axis=0) > 0.6


def _observed(fit: BodyFit) -> Bools:
    """Return (A,): the angles of the joints that have markers both beyond them and before them."""
    beyond = skeleton().carries[:, sites.SEGMENTS[fit.chosen[fit.on]]].sum(axis=1)
    return ((beyond > 0) & (beyond < len(fit.on)))[fit.angle_segments]


def _listed(labels: Sequence[str], indices: Ints) -> str:
    return ", ".join(labels[k] for k in indices[:6]) + ", ..." * (len(indices) > 6)
