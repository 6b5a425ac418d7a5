"""Whole runs with a stage: files, a live stream, a headset, and their recordings."""

import subprocess
import sys
from contextlib import chdir, nullcontext
from dataclasses import replace

import numpy as np
import pytest
from marker_trials import scattered, swaying
from stage_servers import vicon_server
from stages import (
    alignment_errors,
    looking_about,
    poses_at,
    scramble,
    seen_by_stage,
    unlabelled,
    wearing_headset,
)
from takes import bits, play, stored

from xrapp.app.loop import Loop
from xrapp.app.stage_wiring import StageWiring
from xrapp.errors import XrappError, XrappWarning
from xrapp.fit.labelling.search import CloudSearch
from xrapp.fit.marker_sets import builtin_model
from xrapp.fit.model_file import load_model, save_model
from xrapp.fit.solver import Solver
from xrapp.formats.markers.files import write_trial
from xrapp.hands.hand import HandStatus
from xrapp.rig import humanoid
from xrapp.rig.body import Source
from xrapp.settings import RunSettings
from xrapp.spatial.pose import Pose
from xrapp.stage.alignment import Alignment, load_alignment, save_alignment
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.trial import Trial, label_of
from xrapp_drivers.replay import ReplayDriver

STAGE = Pose.on_floor(1.0, -0.5, 2.0)


@pytest.fixture(scope="module")
def sway():
    return swaying(seconds=6, rate=60, noise=0.0005, reach=0.5)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.toml"
    save_model(path, replace(builtin_model("cmu"), calibrated=True))
    return str(path)


def run(frames, record_from=None, **settings):
    record = settings.pop("record") if record_from else None
    folder = chdir(record.parent) if record else nullcontext()
    with folder, Loop(RunSettings(headless=True, **settings), (ReplayDriver(frames, "test"),)) as loop:
        states = []
        for state in loop:
            states.append(state)
            if len(states) == record_from:
                loop.send(Command.of("record", on=True))
    if record:
        (record.parent / loop.takes.begun[0]).rename(record)
    return states


def frames_of(trial):
    return [Frame(each.time, markers=(each,)) for each in trial.marker_frames()]


def joints(states):
    return np.array([state.me.body.positions for state in states], float)


def misses(states, truth, stage=Pose()):  # noqa: B008
    wanted = np.array([stage.apply_rows(each)[:, :3] for each in truth[: len(states)]])
    return np.linalg.norm(joints(states) - wanted, axis=2).mean(axis=1)


def events(states, name):
    return [(state.time, e.data) for state in states for e in state.events if e.name == name]


def stretch(states):
    lengths = np.linalg.norm(joints(states) - joints(states)[:, humanoid.PARENTS], axis=2)
    return np.abs(lengths - [np.linalg.norm(s.me.body.offsets, axis=1) for s in states])[:, 1:].max()


def pair(trial, other):
    names = tuple(f"{who}:{name}" for who in ("Anna", "Ben") for name in trial.names)
    return replace(trial, names=names, positions=np.hstack([other.positions + (2, 0, 0), trial.positions]))


def test_a_marker_file_drives_the_avatar_from_the_first_tick_and_replays(tmp_path, sway):
    write_trial(tmp_path / "sway.c3d", sway[0].cut(0, 90))
    states = play(tmp_path / "sway.c3d", record=tmp_path / "a.mcap", save_model=tmp_path / "m.toml")
    assert misses(states, sway[1].frames).max() < 0.015 and stretch(states) < 1e-5
    assert states[0].me.body.source[humanoid.HAND[0]] == Source.FITTED
    assert np.abs(states[9].fitted.positions - states[9].markers.positions).max() < 0.01
    assert load_model(tmp_path / "m.toml").calibrated
    assert bits(play(tmp_path / "a.mcap")) == bits(states)


def test_arrays_of_a_named_subject_give_one_person(tmp_path, sway):
    trial = replace(sway[0].cut(0, 50), names=[f"Anna:{name}" for name in sway[0].names])
    write_trial(tmp_path / "anna.npz", trial)
    states = play(tmp_path / "anna.npz")
    assert misses(states, sway[1].frames).max() < 0.015 and not states[-1].others


def test_a_saved_model_goes_to_a_subject_who_is_named_later(sway, model):
    trial = replace(sway[0].cut(0, 60), names=[f"Anna:{name}" for name in sway[0].names])
    frames = frames_of(trial)
    frames[0].markers = (MarkerFrame(0.0),)
    states = run(frames, model=model)
    assert misses(states, sway[1].frames)[-1] < 0.005 and not states[-1].others


def test_a_blackout_blends_to_the_matcher_and_back(sway, model):
    trial = replace(sway[0], positions=sway[0].positions.copy())
    trial.positions[60:150] = np.nan
    states = run(frames_of(trial), model=model)
    assert [round(time, 1) for time, _ in events(states, "subject_lost")] == [1.1]
    assert not states[120].me.body.source.any() and states[120].fitted is None
    assert states[120].me.body.positions[humanoid.HEAD, 1] > 1.4
    assert misses(states, sway[1].frames)[200:].max() < 0.005
    assert np.linalg.norm(np.diff(joints(states), 2, axis=0), axis=2).max() < 0.04
    assert stretch(states) < 1e-5


def test_unlabelled_points_drive_the_avatar_and_get_names(sway, model):
    trial = sway[0].cut(0, 120)
    states = run(frames_of(unlabelled(trial, scramble(trial.positions, 60, 0).points)), model=model)
    assert misses(states, sway[1].frames)[30:].mean() < 0.005
    assert states[-1].markers.names == trial.names and len(states[-1].markers.unlabelled) == 3


def test_made_up_names_stay_away_during_a_blackout(sway, model):
    trial = replace(sway[0].cut(0, 30), names=tuple(f"M{k}" for k in range(41)))
    trial = replace(trial, positions=trial.positions.copy())
    trial.positions[10:, 2:] = np.nan
    states = run(frames_of(trial), model=model)
    assert {state.markers.names for state in states} == {sway[0].names}
    assert np.isnan(states[-1].markers.positions).all() and len(states[-1].markers.unlabelled) == 2


def test_the_others_appear_under_their_names(tmp_path, sway):
    write_trial(tmp_path / "two.c3d", pair(sway[0], sway[0]).cut(0, 20))
    state = play(tmp_path / "two.c3d", subject=("ben",))[-1]
    assert [each.name for each in state.others] == ["Anna"]
    assert np.allclose(state.others[0].body.positions - state.me.body.positions, (2, 0, 0), atol=0.005)
    with pytest.raises(XrappError, match="Did you mean 'Anna'"):
        play(tmp_path / "two.c3d", subject=("Ana",))


def test_stage_and_headset_become_one_person_and_follow_a_recentre(tmp_path, sway, model):
    moved = Pose.on_floor(-0.3, 0.4, -1.0)
    frames = wearing_headset(sway[0], sway[1].frames, lambda time: STAGE if time < 4 else moved, 0.05)
    for frame in frames[150:190]:
        frame.hands = (None, frame.hands[1])
    file, take = tmp_path / "room.toml", tmp_path / "a.mcap"
    states = run(frames, model=model, alignment=file, record=take, record_from=160)
    saved = load_alignment(file)
    assert any((alignment_errors(saved, each, 0.05) < (3, 0.3, 3)).all() for each in (STAGE, moved))
    causes = [data["cause"] for _, data in events(states, "stage_aligned")]
    assert causes[0] == "rough" and causes.index("solved") < causes.index("recentre")
    lag = np.linalg.norm((sway[1].frames[3:] - sway[1].frames[:-3])[..., :3], axis=2).mean(axis=1)
    assert misses(states, sway[1].frames[3:], STAGE)[200:240].mean() < lag[200:240].mean()
    assert misses(states, sway[1].frames[3:], moved)[335:].mean() < lag[335:].mean()
    for frame, state in list(zip(frames, states))[200:240]:
        body = state.me.body
        assert np.allclose(body.eyes.matrix(), frame.head.matrix(), atol=1e-4)
        assert np.allclose(body.wrist(1).matrix(), frame.hands[1].wrist.matrix(), atol=0.01)
        assert body.source[[humanoid.HEAD, humanoid.HAND[1], 0]].tolist() == [1, 1, Source.FITTED]
    lost = states[185].me
    assert lost.body.source[humanoid.HAND[0]] == Source.FITTED and lost.hands[0].status == HandStatus.LOST
    assert np.allclose(lost.hands[0].hand.wrist.position, lost.body.wrist(0).position, atol=1e-4)
    assert stretch(states) < 1e-5
    file.unlink()
    assert bits(play(take)) == bits(states[160:]) == bits(stored(take))


def test_a_saved_alignment_serves_with_no_head_markers_and_is_left_alone(tmp_path, sway, model):
    trial = replace(sway[0], positions=sway[0].positions.copy()).cut(0, 100)
    trial.positions[:, [k for k, name in enumerate(trial.names) if name.endswith("HD")]] = np.nan
    save_alignment(file := tmp_path / "room.toml", Alignment(STAGE))
    before = file.read_bytes()
    states = run(
        wearing_headset(trial, sway[1].frames[:100], lambda time: STAGE, 0.0), model=model, alignment=file
    )
    assert misses(states, sway[1].frames, STAGE).max() < 0.02
    assert file.read_bytes() == before


def headset_alone(seconds, names):
    times, heads = looking_about(seconds)
    points = seen_by_stage(times, heads, STAGE, 0.05, np.random.default_rng(0), rate=90)[1]
    return [
        Frame(time + 0.05, Pose.of_row(head), markers=(MarkerFrame(time, names, each[: len(names)]),))
        for time, head, each in zip(times.tolist(), poses_at(times, heads, times + 0.05), points)
    ]


def test_markers_of_any_name_align_and_the_last_second_counts(tmp_path):
    states = run(headset_alone(2.98, ("a", "b", "c", "d")), alignment=tmp_path / "room.toml")
    saved = load_alignment(tmp_path / "room.toml")
    assert (alignment_errors(saved, STAGE, 0.05) < (3, 0.3, 3)).all() and len(saved.markers) == 4
    assert all(abs(data["delay"] - saved.delay) > 1e-6 for _, data in events(states, "stage_aligned"))


def test_a_headset_with_nothing_on_it_is_told_so(tmp_path):
    with pytest.warns(XrappWarning, match="needs head markers or a rigid body"):
        run(headset_alone(1.2, ("a",)), alignment=tmp_path / "room.toml")


def test_a_new_alignment_does_not_jolt_a_walker(tmp_path, sway, model):
    trial, truth = sway[0].cut(0, 100), sway[1].frames[:100].copy()
    way = trial.times[:, None, None] * (1.2, 0, 0)
    truth[..., :3] += way
    frames = wearing_headset(replace(trial, positions=trial.positions + way), truth, lambda t: STAGE, 0.05)
    save_alignment(tmp_path / "room.toml", Alignment(STAGE, 0.05))
    again = Command.of("stage_pose", position=STAGE.position, rotation=STAGE.rotation, delay=0.05)
    frames[80].commands = (again,)
    hips = joints(run(frames, model=model, alignment=tmp_path / "room.toml"))[75:, 0]
    assert np.linalg.norm(np.diff(hips, 2, axis=0), axis=1).max() < 0.008


def test_a_still_head_is_asked_to_move(sway, model):
    trial = replace(
        sway[0],
        positions=np.tile(sway[0].positions[0], (150, 1, 1)),
        unlabelled=np.empty(0),
        bodies=np.empty(0),
    )
    states = run(
        wearing_headset(trial, np.tile(sway[1].frames[0], (150, 1, 1)), lambda time: STAGE, 0.0), model=model
    )
    assert "move your head more" in events(states, "stage_status")[-1][1]["text"]
    assert "move your head more" in states[-1].labels[0].text


def test_the_wearer_is_found_among_several(sway):
    trial = pair(sway[0], swaying(seconds=6, rate=60, reach=0.5, seed=5)[0]).cut(0, 270)
    states = run(wearing_headset(trial, sway[1].frames[:270], lambda time: STAGE, 0.0))
    assert [each.name for each in states[-1].others] == ["Anna"]
    assert misses(states, sway[1].frames, STAGE)[-1] < 0.02


def test_the_stage_moves_with_the_origin_and_a_body_carries_a_prop(sway, model):
    wand = np.tile([0.5, 1.0, 0.0, 0, 0, 0, 1], (30, 1, 1))
    frames = frames_of(replace(sway[0].cut(0, 30), body_names=("Wand",), bodies=wand))
    frames[0].commands = (
        Command.of(
            "add_prop",
            id="wand",
            shape="box",
            position=[0, 1, 0],
            rotation=[0, 0, 0, 1],
            size=0.1,
            colour=[1, 1, 1],
        ),
    )
    frames[10].commands = (Command.of("set_origin", x=1.0, z=-0.5, heading=2.0),)
    states = run(frames, model=model)
    assert misses(states, sway[1].frames, STAGE)[10:].max() < 0.005
    assert np.allclose(states[-1].props[0].pose.position, STAGE.apply((0.5, 1.0, 0.0)), atol=1e-5)


def test_a_live_stream_calibrates_beside_the_loop(tmp_path, sway):
    with vicon_server(sway[0]) as server:
        settings = RunSettings(
            inputs=(f"vicon:127.0.0.1:{server.address[1]}",),
            headless=True,
            seconds=120,
            record=tmp_path / "a.mcap",
        )
        states, fitted = [], 0
        with Loop(settings) as loop:
            for state in loop:
                states.append(state)
                fitted += state.me.body.source[0] == Source.FITTED
                if fitted == 30:
                    loop.stop()
    assert fitted == 30 and len(events(states, "subject_calibrated")) == 1
    assert bits(play(tmp_path / "a.mcap")) == bits(states)


def test_a_shown_run_searches_in_another_process_and_replays(tmp_path, sway, model, monkeypatch):
    attach = StageWiring.attach
    monkeypatch.setattr(StageWiring, "attach", lambda *given: attach(*given[:-1], is_shown=True))
    trial = unlabelled(sway[0], scramble(sway[0].positions, 60, 0).points)
    with vicon_server(trial) as server:
        address = f"vicon:127.0.0.1:{server.address[1]}"
        settings = RunSettings(
            inputs=(address,), headless=True, seconds=120, model=model, record=tmp_path / "a.mcap"
        )
        states, fitted = [], 0
        with Loop(settings) as loop:
            monkeypatch.setattr(
                CloudSearch, "answer", lambda *_: pytest.fail("It searched on the frame loop.")
            )
            for state in loop:
                states.append(state)
                fitted += state.me.body.source[0] == Source.FITTED
                if fitted == 30:
                    loop.stop()
    assert fitted == 30 and {label_of(name) for name in states[-1].markers.names} == set(sway[0].names)
    assert bits(play(tmp_path / "a.mcap")) == bits(states)


def standing(seconds, height):
    markers = Solver(builtin_model("cmu")).markers + (0, height, 0)
    return Trial("stand", 30.0, builtin_model("cmu").marker_names, np.tile(markers, (30 * seconds, 1, 1)))


@pytest.mark.parametrize("height", [-0.4, 0.3])
def test_a_files_floor_is_put_at_zero_from_the_first_tick(tmp_path, height):
    write_trial(tmp_path / "a.npz", standing(1, height))
    with pytest.warns(XrappWarning, match=f"floor is at .{abs(height) * 100:.0f} cm"):
        states = play(tmp_path / "a.npz")
    for state in (states[0], states[-1]):
        assert np.allclose(state.markers.positions, standing(1, 0).positions[0], atol=0.01)
        assert np.allclose(state.me.body.positions[list(humanoid.TOES), 1], 0.02, atol=0.01)
    with pytest.warns(XrappWarning, match="float or sink"):
        kept = play(tmp_path / "a.npz", level_floor=False)[-1]
    assert np.allclose(kept.markers.positions, standing(1, height).positions[0])


@pytest.mark.filterwarnings("ignore:The stage's floor")
@pytest.mark.parametrize(
    ("first", "seconds", "then", "lifts"), [(-0.4, 2, -0.4, [0.4]), (0.3, 3, 0, []), (0.3, 7, 0, [-0.3, 0])]
)
def test_a_streams_floor_is_the_lowest_level_that_feet_rest_on(model, first, seconds, then, lifts):
    trial = standing(seconds + 3, then)
    trial.positions[: 30 * seconds, :, 1] += first - then
    states = run(frames_of(trial), model=model)
    found = [data["position"][1] for _, data in events(states, "stage_aligned")]
    assert found == pytest.approx(lifts, abs=0.01)


def test_units_and_up_reach_both_the_replay_and_the_calibration(tmp_path):
    trial = standing(1, 0)
    write_trial(tmp_path / "a.trc", replace(trial, positions=trial.positions[..., [1, 2, 0]] / 10))
    state = play(tmp_path / "a.trc", units="cm", up="X")[-1]
    assert np.allclose(state.markers.positions[:, 1], trial.positions[0, :, 1], atol=1e-4)
    assert np.allclose(state.fitted.positions, state.markers.positions, atol=0.005)


def test_a_model_that_cannot_be_saved_still_drives_the_avatar(tmp_path, sway, monkeypatch):
    def fill_disk(path, model):
        raise XrappError(f"{path} cannot be written: No space left on device.")

    monkeypatch.setattr("xrapp.stage.models.save_model", fill_disk)
    with pytest.warns(XrappWarning, match="model was not saved"):
        states = run(frames_of(sway[0].cut(0, 45)), save_model=tmp_path / "m.toml")
    assert states[-1].me.body.source[0] == Source.FITTED


def test_an_unknown_marker_set_is_shown_with_a_warning(tmp_path, sway):
    write_trial(tmp_path / "odd.trc", scattered(sway[0].cut(0, 5)))
    with pytest.warns(XrappWarning, match="name map"):
        state = play(tmp_path / "odd.trc")[-1]
    assert len(state.markers.names) == 41 and not state.me.body.source.any()


@pytest.mark.filterwarnings("ignore:The command")
def test_bad_stage_commands_fail_and_change_nothing():
    commands = (
        Command.of("stage_subject", name="x", model={"segment": 3}),
        Command.of("stage_pose", position=[0, 0], rotation=[0, 0, 0, 1]),
        Command.of("mount_prop", id="none", body="Wand"),
    )
    assert len(events(run([Frame(0.0, commands=commands)]), "command_failed")) == 3


def test_a_run_without_markers_loads_no_solver():
    code = (
        "import sys, xrapp; list(xrapp.run('simulator', headless=True, seconds=0.1));"
        "assert not [m for m in sys.modules if m.startswith(('xrapp.fit.solver', 'xrapp.stage.subject'))]"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
