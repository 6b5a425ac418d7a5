"""From one subject's markers to an `Identification`, or to a refusal that proposes one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xrapp.errors import warn
from xrapp.fit.calibration import excerpt
from xrapp.fit.human import human_model
from xrapp.fit.identify import sites
from xrapp.fit.identify.body import BodyFit
from xrapp.fit.identify.conclusion import Identification, UnknownMarkerSet
from xrapp.fit.identify.names import read_names
from xrapp.fit.identify.plausibility import SURPRISE, judge
from xrapp.fit.identify.search import TRADE, SiteSearch
from xrapp.fit.identify.sites import OFF_BODY, SITES
from xrapp.fit.labels import match_labels
from xrapp.fit.marker_sets import MARKER_SETS, MIN_MARKERS, NO_BASE, UNUSED, NameMap, builtin_model, site_name
from xrapp.fit.model import Marker, Model, as_vec3
from xrapp.fit.swaps import exchange, find_swaps
from xrapp.spatial.types import Bools, Floats, Ints
from xrapp.tracking.trial import Trial

MAX_MARKERS = 200
NAMELESS_MARKERS = 2 * MIN_MARKERS
"""The fewest markers that can show a body when their names say nothing."""
OTHER_SET = "anatomical"
"""The model's name where the markers are not a built-in set."""
_SAMPLES, _FRAMES, _MOST_FRAMES = 48, 7, 11
_HELD = 200.0
"""The cost of leaving the site that a name map gives."""
_PROTOCOL = 5.0
"""The cost of leaving the site that a built-in set gives a label, when the labels are that set's."""
_CENTRES = np.flatnonzero(sites.IS_CENTRE)
_NAMES = np.array([*(site.name for site in SITES), UNUSED])


def needs_identifying(model: Model | None) -> bool:
    """Return whether `model` only says what labels mean, as a built-in one and a name map do."""
    if model is None or isinstance(model, NameMap):
        return model is None or not model.calibrated
    return model.name in MARKER_SETS and model == builtin_model(model.name)


def count_known(labels: Sequence[str], model: Model | None = None) -> int:
    """Return how many of one subject's labels are `model`'s markers, or with none, name a body part."""
    if model is not None:
        return int((match_labels(model.marker_names, labels) >= 0).sum())
    return sum(read_names(labels[:MAX_MARKERS]).known)


def identify(trial: Trial, given: Model | None = None) -> Identification:
    """Find the site of every marker of the trial's one subject, and warn of what is in doubt.

    Without `given`, which is a name map or a built-in model, an unsure result raises `UnknownMarkerSet`.
    """
    columns = np.flatnonzero([np.isfinite(path[:, 0]).any() for path in trial.positions.swapaxes(0, 1)])
    labels = [trial.names[k] for k in columns]
    if not (3 if given else MIN_MARKERS) <= len(labels) <= MAX_MARKERS:
        reason = f"it shows {len(labels)} labelled markers, and a body takes {MIN_MARKERS} to {MAX_MARKERS}."
        raise UnknownMarkerSet(trial.name, reason)
    paths = np.asarray(trial.positions[np.ix_(excerpt(trial.positions), columns)], float)
    paths[~np.isfinite(paths).all(axis=2)] = np.nan
    exchange(paths, find_swaps(paths))
    evidence = read_names(labels)
    costs, known = evidence.costs, np.array(evidence.known)
    _follow_protocol(costs, labels, given)
    if isinstance(given, NameMap):
        _hold(costs, known, labels, given)

    # What stays put while the person goes by is the room's, and a glimpse decides nothing.
    frames = _frames(paths)
    active = np.isfinite(paths[frames, :, 0]).any(axis=0) & ~_is_furniture(paths)
    active &= costs[:, :-1].min(axis=1) < _HELD
    rows = np.flatnonzero(active)
    ranked = []
    if len(rows) >= 3:
        sample = paths[np.union1d(frames, _spaced(len(paths), _SAMPLES))][:, rows]
        trade = 2 * TRADE if isinstance(given, NameMap) else TRADE
        search = SiteSearch(sample, paths[frames][:, rows], costs[rows], known[rows], trade)
        ranked = search.run()
    if not ranked:
        raise UnknownMarkerSet(trial.name, "they do not look like a person's.")

    best, used = ranked[0], [labels[k] for k in rows]
    meant = np.arange(len(rows))
    for pair in best.trades:
        meant[list(pair)] = pair[::-1]
    chosen = np.full(len(labels), OFF_BODY)
    chosen[rows] = best.fit.chosen[meant]
    excess = costs[np.arange(len(labels)), chosen] - costs.min(axis=1)
    verdict = judge(ranked, used, np.where(known, excess, np.inf)[rows], search.pairs.rigid)
    base, model = _model(best.fit, [used[k] for k in meant], given)
    centres = np.isin(costs.argmin(axis=1), _CENTRES) | (np.isin(chosen, _CENTRES) & (excess < SURPRISE))
    barred = centres | (costs[:, :-1].min(axis=1) >= _HELD)
    found = Identification(
        model,
        {label: SITES[k] if k != OFF_BODY else None for label, k in zip(labels, chosen.tolist())},
        tuple((used[first], used[second]) for first, second in best.trades),
        tuple(labels[k] for k in np.flatnonzero(known & (excess >= SURPRISE) & active)),
        (*(f"The markers may be misread: {fault}" for fault in verdict.faults), *verdict.doubts),
        base,
        tuple(label for label, is_barred in zip(labels, barred) if is_barred),
    )
    if verdict.faults and given is None:
        raise UnknownMarkerSet(trial.name, verdict.faults[0], found)
    for doubt in found.doubts:
        warn(f"In {trial.name}, {doubt[0].lower()}{doubt[1:]}")
    return found


def _follow_protocol(costs: Floats, labels: Sequence[str], given: Model | None) -> None:
    """Where most labels are a built-in set's, favour its sites in their `costs` (M, S + 1)."""
    models = [builtin_model(name) for name in MARKER_SETS]
    model = max(models, key=lambda each: count_known(labels, each) + len(labels) * (each == given))
    if model == given or count_known(labels, model) >= 0.6 * len(labels):
        for name, row in zip(model.marker_names, match_labels(model.marker_names, labels).tolist()):
            if row >= 0:
                costs[row] = np.where(site_name(name) == _NAMES, 0.0, costs[row] + _PROTOCOL)


def _hold(costs: Floats, known: Floats, labels: Sequence[str], names: NameMap) -> None:
    """Change the `costs` (M, S + 1) of the labels that a name map places."""
    for (_, name), row in zip(names.places, match_labels([label for label, _ in names.places], labels)):
        if row >= 0:
            costs[row], known[row] = np.where(name == _NAMES, 0.0, _HELD), True


def _spaced(count: int, wanted: int) -> Ints:
    """Return frames from all over a trial, at uneven steps so that they do not keep time with a gait."""
    return np.unique(
        (count * (np.arange(wanted) + np.arange(1, wanted + 1) * 0.618 % 1) / wanted).astype(int)
    )


def _frames(paths: Floats) -> Ints:
    """Return a few well-seen frames, and some more for the markers that those lack."""
    seen = np.isfinite(paths[..., 0])
    counts = seen.sum(axis=1)
    good = np.flatnonzero(counts >= 0.9 * np.median(counts))
    frames = good[_spaced(len(good), _FRAMES)]
    while len(frames) < _MOST_FRAMES:
        gains = seen[:, ~seen[frames].any(axis=0)].sum(axis=1)
        if not gains.any():
            break
        frames = np.append(frames, np.argmax(gains + counts / (counts.max() + 1)))
    return frames


def _is_furniture(paths: Floats) -> Bools:
    """Return (M,): which markers never move although nearly all others go far."""
    seen = np.isfinite(paths)
    reach = (np.where(seen, paths, -np.inf).max(axis=0) - np.where(seen, paths, np.inf).min(axis=0)).max(
        axis=1
    )
    return (reach < 0.01) & (seen[..., 0].mean(axis=0) > 0.5) & (np.percentile(reach, 35) > 0.7)


def _model(fit: BodyFit, labels: list[str], given: Model | None) -> tuple[str, Model]:
    """Return the nearest built-in set, and the humanoid with the markers of `fit` under their `labels`.

    A marker that a built-in set names rightly is placed as that set's protocol has it.
    """
    own = [SITES[k] for k in fit.chosen[fit.on]]
    meant = [labels[k] for k in fit.on]
    if isinstance(given, NameMap):
        keys = {label: key for key, label in given.builtin}
        meant = [[*keys.values(), label][k] for label, k in zip(meant, match_labels(meant, list(keys)))]

    def usual(name: str) -> dict[int, Marker]:
        markers = builtin_model(name).markers
        rows = match_labels([marker.name for marker in markers], meant).tolist()
        return {k: m for m, k in zip(markers, rows) if k >= 0 and site_name(m.name) == own[k].name}

    base = max(MARKER_SETS, key=lambda name: len(usual(name)))
    if given is not None:
        base = given.base if isinstance(given, NameMap) else given.name
    elif len(usual(base)) < 0.6 * len(own):
        base = NO_BASE
    builtin = {} if base == NO_BASE else usual(base)
    markers = []
    for k, site in enumerate(own):
        label, others = labels[fit.on[k]], [each for each in own if each.segment == site.segment]
        if site.is_centre and _is_spare(site, own):
            continue
        # A protocol's wand says where its joint lies. One marker of a cluster does not.
        if k in builtin and (site.is_landmark or sum(each.name == site.name for each in others) == 1):
            markers.append(replace(builtin[k], name=label))
        elif site.is_landmark and fit.misplacements[k] < 6:
            markers.append(site.marker(label))
        else:
            offset, spread = fit.offsets[k] / fit.size, site.spread
            markers.append(
                replace(site.marker(label), offset=as_vec3(offset), spread=as_vec3(spread.clip(0.02)))
            )
    name = given.name if given is not None else base if len(builtin) >= 0.9 * len(markers) else OTHER_SET
    return base, human_model(name, tuple(markers))


def _is_spare(centre: sites.Site, placed: Sequence[sites.Site]) -> bool:
    """Return whether real markers make a computed joint centre needless. It is another model's guess."""
    return sum(each.segment == centre.segment and not each.is_centre for each in placed) >= 2
