from dataclasses import replace

import numpy as np
import pytest
from gl import need_gl
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from xrapp.errors import XrappError
from xrapp.formats.clips.bvh_writer import write_bvh
from xrapp.motion.bake.build import build_library
from xrapp.motion.library import save_library
from xrapp.recording.header import Header
from xrapp.recording.recorder import Recorder
from xrapp.render.controls import Controls
from xrapp.render.overlay import ORANGE
from xrapp.rig import humanoid
from xrapp.rig.body import Body
from xrapp.rig.clip import Clip, Tag
from xrapp.spatial import quat
from xrapp.tools.view.frame import ViewFrame, view_file
from xrapp.tools.view.subject import as_state, open_subject
from xrapp.tools.view.timeline import pixel_runs
from xrapp.tracking.frame import Frame
from xrapp.ui.status_panel import describe_event
from xrapp.world.state import Event


def glide(name, frames=121):
    """A T-pose that faces -X and goes that way at 1.5 m/s, its left foot planted for half a second."""
    times = np.arange(frames) / 60
    hips = humanoid.DEFAULT_OFFSETS[0] + np.outer(times, (-1.5, 0, 0))
    rotations = np.tile(quat.from_heading(np.pi / 2), (frames, 22, 1))
    contacts = np.stack([(times >= 0.5) & (times < 1), times < 0], axis=1)
    return Clip(name, 60.0, humanoid.DEFAULT_OFFSETS, hips, rotations, (Tag("late", 1.5),), contacts)


@pytest.fixture
def library(tmp_path):
    save_library(tmp_path / "library.npz", build_library([glide("long"), glide("歩く", 61)]))
    return tmp_path / "library.npz"


@pytest.fixture
def recording(tmp_path):
    """Three seconds that begin at 10 s, with an event each second."""
    recorder = Recorder(tmp_path / "take.mcap", Header("0", 1e9, 10.0), live=False)
    for tick in range(91):
        events = (Event.of("mark", label=f"n{tick}"),) if tick % 30 == 15 else ()
        recorder.before_step(dict)
        recorder.after_step(
            Frame(10 + tick / 30), replace(as_state(Body.t_pose(), 10 + tick / 30), events=events)
        )
    recorder.close()
    return recorder.path


def test_clip_shows_its_velocity_contacts_and_tags(library):
    clips = open_subject(library)
    clips.select(0)
    assert {lane.name: lane.spans.tolist() for lane in clips.lanes} == {
        "left foot": [[0.5, 1.0]],
        "right foot": [],
        "late": [[1.5, 2.0]],
    }
    facts = dict(clips.facts(0.75))
    assert (facts["speed"], facts["planted"], facts["tags"]) == ("1.50 m/s", "left", "none")
    shaft = clips.overlay(1.0, {"root velocity"}).strokes[0][0]
    assert shaft[:9] == pytest.approx((-2.25, 0.045, 0, -1.5, 0.045, 0, *ORANGE), abs=1e-3)
    assert all(clips.overlay(0.75, {layer}).strokes for layer in clips.layers)


def test_keys_change_the_clip_and_playback_loops(library):
    frame = ViewFrame("library", open_subject(library))
    frame.advance(0.5, Controls())
    frame.advance(0.0, Controls(pressed=["DOWN"]))
    assert (frame.part, frame.subject.duration, frame.timeline.time) == (1, 1.0, 0.0)
    times = [frame.advance(0.4, Controls()) or frame.timeline.time for _ in range(4)]
    assert times == pytest.approx([0.4, 0.8, 1.0, 0.0])


def test_single_pose_can_be_viewed(tmp_path):
    write_bvh(tmp_path / "pose.bvh", glide("pose", 1))
    frame = ViewFrame("pose", open_subject(tmp_path / "pose.bvh"))
    assert frame.subject.state(0.0).me.head.position[1] == pytest.approx(1.6, abs=0.1)


def test_keys_step_through_a_recordings_ticks_and_events(recording):
    frame = ViewFrame("take", open_subject(recording))
    frame.subject.wait()
    assert [mark.text for mark in frame.subject.marks] == ["mark n15", "mark n45", "mark n75"]
    for keys, tick in (("PERIOD PERIOD", 45), ("RIGHT", 46), ("COMMA COMMA LEFT", 14), ("SHIFT RIGHT", 44)):
        frame.advance(0.1, Controls(pressed=keys.split()))
        assert frame.subject.state(frame.timeline.time).time == pytest.approx(10 + tick / 30)


@pytest.mark.parametrize("kind", ["library", "recording"])
def test_screenshot_has_the_person_and_the_timeline(request, tmp_path, kind):
    need_gl()
    view_file(request.getfixturevalue(kind), tmp_path / "view.png")
    with Image.open(tmp_path / "view.png") as picture:
        pixels = np.asarray(picture, int)
    assert (pixels[..., 2] > pixels[..., 0] + 40)[200:450, 560:720].mean() > 0.1
    assert pixels[708, 20:1260].mean() < 60


def test_mistakes_name_their_remedy(library, tmp_path):
    for name in ("notes.txt", "me.vrm", "lab.toml"):
        (tmp_path / name).write_text("x")
    for path, options, message in [
        (tmp_path / "notes.txt", {}, "recordings"),
        (tmp_path / "me.vrm", {}, "--avatar"),
        (tmp_path / "lab.toml", {}, "--scene"),
        (tmp_path / "gone.mcap", {}, "does not exist"),
        (library, {"part": "lnog"}, "Did you mean 'long'"),
        (library, {"at": 9.0}, "from 0 to 2.00"),
    ]:
        with pytest.raises(XrappError, match=message):
            view_file(path, tmp_path / "view.png", **options)
    assert not (tmp_path / "view.png").exists()


@given(st.lists(st.tuples(st.integers(0, 97), st.integers(2, 30)), max_size=20))
def test_bars_cover_the_same_pixels_as_their_spans(bars):
    spans = np.array([(start, start + length) for start, length in bars], float).reshape(-1, 2)
    drawn = [pixel for start, end in pixel_runs(spans, 100) for pixel in range(start, end)]
    assert drawn == sorted(
        {pixel for start, length in bars for pixel in range(start, min(start + length, 100))}
    )


def test_an_events_flags_are_shown_by_their_names():
    assert (
        describe_event(Event.of("peer_joined", name="Zoë", observer=False)) == "peer_joined Zoë not observer"
    )


def test_a_trials_event_names_its_factors_and_leaves_out_its_bookkeeping():
    event = Event.of("trial_start", trial=3, series=0, participant="P01", factors={"x": -0.6, "side": "left"})
    assert describe_event(event) == "trial_start 3 x=-0.60 side=left"
