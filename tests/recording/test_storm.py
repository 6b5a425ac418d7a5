"""200 studies with crashes, rejoins, restarts of the relay, dropouts and takes."""

import json
import warnings
from collections import Counter

import numpy as np
import pytest
from storms import Storm, hurry
from takes import arrays

from xrapp.errors import XrappWarning
from xrapp.world.state import Event


@pytest.mark.parametrize("batch", range(10))
def test_nothing_is_lost_or_doubled_and_everyone_agrees(batch, tmp_path, monkeypatch):
    hurry(monkeypatch)
    seen = Counter()
    for seed in range(20 * batch, 20 * batch + 20):
        (folder := tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(folder)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", XrappWarning)
            storm = Storm(seed, folder)
            check_agreement(storm, seed)
            seen["told"] += check_delivery(storm, seed)
            seen["merged"] += check_merge(storm, seed)
        seen.update(storm.faults)
    assert min(seen[fault] for fault in ("crash", "dropout", "relay", "told")) >= 5 and seen["merged"] > 500


def check_agreement(storm, seed):
    first, *others = storm.living.values()
    for other in others:
        assert other.props == first.props, seed
        assert other.shared == first.shared, seed
        assert len(other.state.others) == len(others), seed


def check_delivery(storm, seed):
    """Between two who live, all marks arrive in order. A sender hears which missed someone who crashed."""
    told = 0
    for receiver in storm.runs:
        got = [
            storm.mark_of(each, receiver.zero + each.time) for each in receiver.events if each.name == "mark"
        ]
        for sender in storm.runs:
            theirs = [mark for mark in got if mark.run is sender]
            sent = [mark for mark in storm.marks if mark.run is sender]
            start = sent.index(theirs[0]) if theirs else len(sent)
            if sender is not receiver and {sender, receiver} <= set(storm.living.values()):
                assert theirs == sent[start:] and not any(receiver in mark.knew for mark in sent[:start]), (
                    seed
                )
            else:
                assert theirs == sent[start : start + len(theirs)], seed
            if sender in storm.living.values() and receiver not in storm.living.values():
                notices = [each.data for each in sender.events if each.name == "undelivered"]
                named = {
                    label
                    for each in notices
                    if (each["sender"], each["receiver"]) == (sender.name, receiver.name)
                    for label in each["labels"]
                }
                successors = [
                    run for run in storm.runs[storm.runs.index(receiver) + 1 :] if run.name == receiver.name
                ]
                missed = [
                    mark
                    for mark in sent
                    if receiver in mark.knew
                    and mark.time > receiver.ended
                    and not set(successors) & set(mark.knew)
                ]
                # A successor that came and went between two ticks has ended the debt unseen.
                if all(run in sender.knew or not run.state for run in successors):
                    assert {mark.label for mark in missed[:-1]} <= named, seed
                told += len(missed)
    return told


def check_merge(storm, seed):
    expected = sorted(storm.marks_on_disk(), key=lambda mark: mark.time)
    if not expected:
        return 0
    files = storm.rng.sample(storm.files, len(storm.files))
    merged = arrays(*files, *files[: len(files) == 1])
    is_mark = merged["events/name"] == "mark"
    events = [Event("mark", str(text)) for text in merged["events/data"][is_mark]]
    found = Counter((each.data["person"], each.data["label"]) for each in events)
    assert found == Counter((mark.run.name, mark.label) for mark in expected), seed
    times = {json.loads(e.text)["label"]: time for e, time in zip(events, merged["events/time"][is_mark])}
    for run in storm.runs:
        offsets = [times[m.label] - m.time for m in expected if m.run is run and m.label != "again"]
        assert not offsets or np.ptp(offsets) < 0.1, seed
    assert (np.diff(merged["time"]) > 0).all(), seed
    return len(expected)
