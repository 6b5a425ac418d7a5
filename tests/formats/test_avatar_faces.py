"""Eyes look and lids blink, from what was measured and plausibly otherwise."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from characters import Bone, box, character, mixamo_name, write_character

from xrapp.formats.avatars.faces import read_face
from xrapp.formats.avatars.reader import load_avatar
from xrapp.formats.gltf.document import read_document
from xrapp.render.appearances import Appearances
from xrapp.render.faces import Faces, blink
from xrapp.render.people import People
from xrapp.rig.avatars.expressions import ARKIT, INDEX, to_arkit
from xrapp.rig.body import Body
from xrapp.rig.mesh import MorphTarget, morph_targets, morphed, skin
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.tracking.person import Person
from xrapp.tracking.streams.face import EXPRESSIONS, Face
from xrapp.tracking.streams.gaze import Gaze
from xrapp.world.state import State

BODY = Body(Pose.on_floor(1, 2, 0.7).apply_rows(Body.t_pose().joints), Body.t_pose().offsets)
ME = Person("Ada", BODY.eyes, body=BODY)
VRM_1 = {"blink": 0, "blinkLeft": 1, "blinkRight": 2, "aa": 3, "lookLeft": 4}
VRM_0 = {"blink": 0, "blink_l": 1, "blink_r": 2, "a": 3, "lookleft": 4}


def face(**weights):
    return Face(EXPRESSIONS, np.array([weights.get(name, 0) for name in EXPRESSIONS], np.float32))


@pytest.fixture(scope="module")
def with_eyes(tmp_path_factory):
    """Each eye's box lies 2 cm ahead of its bone."""
    bones = character()
    for side, x in (("left", -0.03), ("right", 0.03)):
        bones[side + "Eye"] = Bone("head", np.array((x, 1.625, -0.07)), box((x, 1.625, -0.09), 0.002))
    return write_character(tmp_path_factory.mktemp("eyes") / "a.glb", bones, rename=mixamo_name)


def drawn_look(people, me, *others, time=0.0):
    """Return the direction of the left eye of `me` in the world."""
    batch = people.batches(State(time, Pose(), me, others))[0]
    pupil = skin(batch.model[0], batch.slots[-1])[0][-16:-8].mean(axis=0)
    return quat.normalize(pupil - people.appearances.own.bones(me.body)[-2, :3])


def turned(x, y):
    return tuple(quat.rotate(BODY.eyes.rotation, quat.normalize((x, y, -1))))


def test_eyes_follow_gaze_before_a_target_and_stay_through_a_blink(with_eyes):
    people, target = People(Appearances(with_eyes)), BODY.eyes.apply((-0.6, 0.2, -2))
    assert drawn_look(people, replace(ME, looks_at=target)) == pytest.approx(turned(-0.3, 0.1), abs=0.002)
    tracked = replace(ME, gaze=Gaze(BODY.eyes.position, turned(0.4, 0.2)), looks_at=target)
    assert drawn_look(people, tracked) == pytest.approx(turned(0.4, 0.2), abs=0.002)
    assert drawn_look(people, ME, time=0.2) == pytest.approx(turned(0.4, 0.2), abs=0.002)
    assert drawn_look(people, ME, time=2) @ turned(0, 0) > math.cos(math.radians(8))


def test_eyes_follow_a_face_that_has_no_gaze(with_eyes):
    looking = replace(ME, face=face(eyes_look_left_l=0.5, eyes_look_left_r=0.5))
    wanted = turned(-math.tan(math.radians(17.5)), 0)
    assert drawn_look(People(Appearances(with_eyes)), looking) == pytest.approx(wanted, abs=0.002)


def test_own_view_has_no_eyes_in_it(with_eyes):
    avatar = load_avatar(with_eyes)
    assert skin(avatar.meshes[0], avatar.matrices(BODY, hide_head=True))[0][:, 1].max() < 1.5


def test_made_up_eyes_blink_and_meet_company_the_same_in_each_replay_and_measure_nothing():
    times = np.arange(0, 120, 1 / 30)
    shut = np.array([blink("Ada", time) for time in times]) > 0.7
    assert 24 <= np.sum(np.diff(shut.astype(int)) == 1) <= 40
    assert shut.mean() < 0.04
    other = Person("Bo", Pose(BODY.eyes.apply((-0.5, 0, -2))))
    looks = np.array([Faces().express(ME, BODY.eyes, (ME, other), time)[1] for time in times[::10]])
    assert 0.5 < np.isclose(looks[:, 0], math.atan(0.25)).mean() < 0.85
    assert tuple(looks[7]) == Faces().express(ME, BODY.eyes, (ME, other), times[70])[1]
    assert ME.gaze is ME.face is None


def test_tracked_lids_never_blink_by_themselves():
    awake = replace(ME, face=face())
    assert not any(Faces().express(awake, BODY.eyes, (), time)[0].any() for time in np.arange(0, 4, 0.05))


def test_metas_names_and_arkits_in_any_spelling_give_the_same_weights():
    meta = to_arkit(EXPRESSIONS, face(eyes_closed_l=0.8, jaw_drop=0.5, cheek_puff_l=1).weights)
    given = to_arkit(
        ("EyeBlink_L", "blendShape1.jawOpen", "cheekPuff", "other"), np.array([0.8, 0.5, 0.5, 1])
    )
    assert len(ARKIT) == 52
    assert np.isfinite(meta).all()
    assert np.isfinite(given).sum() == 3
    assert np.nan_to_num(given) == pytest.approx(meta)


def vrm_1():
    preset = {name: {"morphTargetBinds": [{"node": 7, "index": n, "weight": 1}]} for name, n in VRM_1.items()}
    return {"VRMC_vrm": {"expressions": {"preset": preset}, "lookAt": {"type": "expression"}}}


def vrm_0():
    groups = [
        {"presetName": name, "binds": [{"mesh": 2, "index": n, "weight": 100}]} for name, n in VRM_0.items()
    ]
    return {
        "VRM": {
            "blendShapeMaster": {"blendShapeGroups": groups},
            "firstPerson": {"lookAtTypeName": "BlendShape"},
        }
    }


@pytest.mark.parametrize(
    ("extensions", "names", "look"),
    [
        (vrm_1(), "a b c d e", 0.5),
        (vrm_0(), "a b c d e", 0.5),
        ({}, "eyesClosed eyeBlinkLeft eyeBlink_R JawOpen eyeLookOutLeft", 0),
        ({}, "h.Shout_h h.LeyeClose_h h.ReyeClose_h h_teeth.t_MouthOpen_h h.Kiss_h", 0),
    ],
)
def test_each_kind_of_face_winks_and_opens_its_mouth(with_eyes, extensions, names, look):
    document = SimpleNamespace(root={"extensions": extensions}, checking=read_document(with_eyes).checking)
    rig = read_face(document, [MorphTarget(7, 2, n, name) for n, name in enumerate(names.split())], True)
    weights = to_arkit(EXPRESSIONS, face(eyes_closed_l=1, jaw_drop=0.4).weights)
    morphs, turn = rig.pose(weights, math.radians(17.5), 0)
    assert morphs == pytest.approx((0, 1, 0, 0.4, look))
    assert quat.heading(turn) == pytest.approx(0 if look else math.radians(17.5))


@pytest.mark.parametrize(("expression", "way"), [("eyeBlinkLeft", (0, -1, 0)), ("jawLeft", (-1, 0, 0))])
def test_valids_face_moves_the_right_way(data, expression, way):
    avatar = load_avatar(data / "models/valid/Black_F_1_Casual.glb")
    weights = avatar.face.pose(np.eye(52)[INDEX[expression]], 0, 0)[0]
    mesh = max(avatar.meshes, key=lambda each: len(each.vertices))
    moves = morphed(mesh, dict(zip(morph_targets(avatar.meshes), weights))).vertices - mesh.vertices
    most = np.argmax(np.linalg.norm(moves, axis=1))
    assert moves[most] @ way > 0.004
    assert expression == "jawLeft" or mesh.vertices[most, 0] < -0.015
