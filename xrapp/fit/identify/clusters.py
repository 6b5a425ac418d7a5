"""Clusters that a capture program stores as subjects of their own, such as Motive's `ForearmL:Marker1`."""

from collections import Counter
from dataclasses import replace

from xrapp.fit.identify.names import read_names
from xrapp.fit.marker_sets import MIN_MARKERS
from xrapp.tracking.trial import Trial, label_of, subject_of


def join_clusters(trial: Trial, chosen: str = "") -> Trial:
    """Give the small subjects that are named for a part of the body to the trial's one person.

    `ForearmL:Marker1` becomes `Ann:ForearmL_Marker1`. With several people nothing tells whose a cluster is,
    so the trial stays as it is, as it does if the subject that was `chosen` is itself a cluster.
    """
    sizes = Counter(map(subject_of, trial.names))
    small = [name for name, size in sizes.items() if name and size < MIN_MARKERS]
    clusters = [name for name in small if read_names([name]).known[0]]
    if not clusters or chosen in clusters:
        return trial
    labels = {name: [each for each in trial.names if subject_of(each) == name] for name in sizes}
    people = [
        name for name in sizes if name not in small and 2 * sum(read_names(labels[name]).known) > sizes[name]
    ]
    if len(people) > 1 or (not people and len(clusters) < 3):
        return trial
    prefix = "".join(f"{name}:" for name in people if name)
    names = [
        f"{prefix}{subject_of(name)}_{label_of(name)}" if subject_of(name) in clusters else name
        for name in trial.names
    ]
    return replace(trial, names=tuple(names)) if len(set(names)) == len(names) else trial
