from dataclasses import replace

import numpy as np
import pytest
from marker_trials import swaying
from stages import LateAnswers, follow, scramble, share_right, unlabelled

from xrapp import snapshot
from xrapp.errors import XrappError
from xrapp.fit.fitting import observed_markers, prepare_model
from xrapp.fit.labelling.labeller import Labeller
from xrapp.fit.labelling.matching import REWARD, SPREAD, assign, nearness, pair_costs
from xrapp.fit.labelling.relabel import label_trial
from xrapp.fit.labelling.search import CloudSearch, _children
from xrapp.fit.marker_sets import builtin_model
from xrapp.formats.markers.files import read_trial
from xrapp.spatial import quat

MODEL = builtin_model("cmu")


@pytest.fixture(scope="module")
def sway():
    return swaying(seconds=3, rate=100, noise=0.001)[0]


@pytest.mark.parametrize("name", ["cmu_02_01_walk", "cmu_16_57_run_stop"])
def test_real_points_get_their_labels(data, name):
    trial = read_trial(data / "markers" / "body" / f"{name}.c3d")
    trial = trial.subject(trial.subjects[0])
    model = prepare_model(trial)
    scrambled = scramble(observed_markers(model, trial), trial.rate, seed=7)
    assert share_right(follow(Labeller(model), scrambled, trial.rate), scrambled.truth) >= 0.995


@pytest.mark.parametrize("turn", [(0, 0, 0), (0, 2.5, 0), (1.6, 1, 0)])
def test_it_starts_by_itself_whichever_way_the_subject_faces(sway, turn):
    scrambled = scramble(quat.rotate(quat.from_rotvec(turn), sway.positions[:60]) + 3, sway.rate, seed=1)
    labels = follow(Labeller(MODEL), scrambled, sway.rate)
    assert share_right(labels[20:], scrambled.truth[20:]) > 0.995
    assert (labels[scrambled.truth < 0] >= 0).mean() < 0.02


def test_labels_return_after_a_blackout_somewhere_else(sway):
    positions = sway.positions.copy()
    positions[150:] = quat.rotate(quat.from_heading(2.0), positions[150:]) + (1, 0, -2)
    scrambled = scramble(positions, sway.rate, seed=2)
    scrambled.points[50:150][scrambled.truth[50:150] >= 0] = np.nan
    labels = follow(Labeller(MODEL), scrambled, sway.rate)
    assert (labels[50:150] < 0).all()
    assert share_right(labels[175:], scrambled.truth[175:]) > 0.995


@pytest.mark.parametrize("late", [1, 4, 20])
def test_answers_that_come_late_find_a_walker_and_a_hidden_arm(sway, late):
    positions = sway.positions + sway.times[:, None, None] * (1.0, 0, 0)
    positions[80:150, [name in ("RUPA", "RELB", "RFRM", "RWRA", "RWRB", "RFIN") for name in sway.names]] = (
        np.nan
    )
    scrambled, labeller = scramble(positions, sway.rate, seed=3, lost=0), Labeller(MODEL, asks=True)
    labels = follow(labeller, scrambled, sway.rate, LateAnswers(labeller, late))
    assert (labels[:late] < 0).all()
    assert share_right(labels[50:80], scrambled.truth[50:80]) > 0.95
    assert share_right(labels[220:], scrambled.truth[220:]) == 1


def test_a_question_survives_a_snapshot_and_is_given_up_unanswered(sway):
    first, second = Labeller(MODEL, asks=True), Labeller(MODEL, asks=True)
    for points in sway.positions[:3]:
        first.step(0.01, points)
    second.restore(snapshot.loads(snapshot.dumps(first.snapshot())))
    answer = CloudSearch(MODEL).answer(first.question)
    for each in (first, second):
        each.hear(1, answer)
        assert (each.step(0.01, sway.positions[3]) == np.arange(41)).mean() > 0.9
    assert np.array_equal(first.pose, second.pose)
    unheard = Labeller(MODEL, asks=True)
    for points in sway.positions[:60]:
        unheard.step(0.01, points)
    unheard.hear(1, answer)
    assert unheard.asked == 2 and (unheard.step(0.01, sway.positions[60]) < 0).all()
    with pytest.raises(ValueError, match="finite numbers"):
        unheard.hear(2, answer[1:])


def test_an_arm_that_was_hidden_is_found_again(sway):
    positions = sway.positions.copy()
    positions[
        20:150, [MODEL.marker_names.index("R" + n) for n in ("UPA", "ELB", "FRM", "WRA", "WRB", "FIN")]
    ] = np.nan
    scrambled = scramble(positions, sway.rate, seed=3, lost=0)
    assert share_right(follow(Labeller(MODEL), scrambled, sway.rate)[175:], scrambled.truth[175:]) == 1


@pytest.mark.parametrize("pair", [("LKNE", "RKNE"), ("LWRA", "LWRB"), ("LFHD", "RBHD"), ("RTOE", "RHEE")])
def test_swapped_labels_are_mended(sway, pair):
    columns, positions = [sway.names.index(name) for name in pair], sway.positions.copy()
    positions[100:200, columns] = positions[100:200, columns[::-1]]
    mended = label_trial(replace(sway, positions=positions), MODEL)
    assert np.array_equal(mended.positions, sway.positions)


def test_a_trial_is_labelled_from_its_first_frame_and_loses_no_point(sway):
    positions = sway.positions.copy()
    positions[:40, 15:] = np.nan
    scrambled = scramble(positions, sway.rate, seed=4, lost=0)
    labelled = label_trial(unlabelled(sway, scrambled.points), MODEL)
    assert (labelled.positions == positions)[np.isfinite(positions)].mean() > 0.995
    kept = np.isfinite(labelled.positions).sum() + np.isfinite(labelled.unlabelled).sum()
    assert kept == np.isfinite(scrambled.points).sum()


def test_a_cloud_that_is_nobody_is_refused(sway):
    points = np.random.default_rng(0).random((30, 60, 3)) * (0.8, 1.8, 0.8)
    with pytest.raises(XrappError, match="do not fit the model"):
        label_trial(unlabelled(sway, points), MODEL)


def test_a_restored_labeller_continues_bit_for_bit(sway):
    first, second = Labeller(MODEL), Labeller(MODEL)
    points = [row[np.isfinite(row[:, 0])] for row in scramble(sway.positions, sway.rate, seed=5).points]
    for each in points[:50]:
        first.step(0.01, each)
    second.restore(snapshot.loads(snapshot.dumps(first.snapshot())))
    for each in points[50:120]:
        assert np.array_equal(first.step(0.01, each), second.step(0.01, each))
        assert np.array_equal(first.pose, second.pose)


def test_pairing_kernels_match_plain_numpy():
    random = np.random.default_rng(0)
    expected, points, spreads = (
        random.random((9, 3)) / 8,
        random.random((7, 3)) / 8,
        random.uniform(0.01, 0.03, 9),
    )
    ratios = np.sum((expected[:, None] - points) ** 2, axis=2) / spreads[:, None] ** 2
    plain = 3.5 * np.log1p(ratios / 4) + 3 * np.log(spreads / SPREAD)[:, None] - REWARD
    assert np.allclose(pair_costs(expected, spreads, points), np.minimum(plain, 0))
    assert np.allclose(nearness(expected[None], spreads, points), np.sum(1 / (1 + ratios.min(axis=1))))
    assert assign(np.array([[-5.0, -4.0], [-4.0, 0.0], [0.0, 0.0]]))[0].tolist() == [1, 0, -1]


def test_a_standing_reflection_does_not_keep_a_label(sway):
    marker, positions = MODEL.marker_names.index("C7"), sway.positions.copy()
    reflection = np.tile(positions[30, marker] + (0, 0.02, 0), (len(positions), 1, 1))
    positions[30:] += np.linspace(0, 0.6, len(positions) - 30)[:, None, None] * (1, 0, 0)
    positions[30:55, marker] = np.nan
    labeller, kept = Labeller(MODEL), []
    for points in np.hstack([positions, reflection]):
        points = points[np.isfinite(points[:, 0])]
        kept.append(labeller.step(1 / sway.rate, points)[marker] == len(points) - 1)
    away = np.linalg.norm(positions[:, marker] - reflection[:, 0], axis=1)
    assert any(kept) and not (away[kept] > 0.09).any()


def test_a_limbs_guesses_turn_from_their_parents():
    joints, parents, turns = (np.random.default_rng(size).normal(size=(5, size)) for size in (3, 7, 4))
    assert np.allclose(
        _children(joints, parents, turns), np.hstack([joints, quat.mul(parents[:, 3:], turns)])
    )
