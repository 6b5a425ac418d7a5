"""The wrist menu and teleporting, worked by hands in States."""

import math

import numpy as np
import pytest

from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.hands.follower import HandFollower
from xrapp.hands.hand import INDEX_TIP
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.render.camera import looking
from xrapp.render.overlay import Overlay
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.tracking.driver import Display, Driver
from xrapp.tracking.person import Person
from xrapp.ui.hand_controls import HandControls, are_hands_live
from xrapp.world.shapes import Shape
from xrapp.world.solid_models import SolidModel
from xrapp.world.state import PropState, State

HEAD = looking((0.0, 1.6, 0.0), 0.0, -0.5)
AHEAD = Pose((0.2, 1.3, -0.35))


class User:
    def __init__(self, shapes=(), solids=()):
        self.is_recording, self.time, self.props = False, 0.0, ()
        self.controls = HandControls(shapes, lambda: self.is_recording, solids=solids)
        self._followers = [HandFollower(side) for side in Side]

    def hold(self, seconds, left=None, right=None, head=HEAD):
        commands = []
        for _ in range(round(seconds * 90)):
            self.time += 1 / 90
            hands = tuple(each.step(1 / 90, hand)[0] for each, hand in zip(self._followers, (left, right)))
            commands += self.controls.step(
                State(self.time, Pose(), Person("me", head, hands), props=self.props)
            )
        return commands

    @property
    def shown(self):
        self.controls.draw(overlay := Overlay())
        return overlay


def right(pose, wrist=AHEAD):
    return from_hinges(Side.RIGHT, wrist, POSES[pose])


def left(pose):
    return from_hinges(Side.LEFT, Pose((-0.3, 1.2, -0.3)), POSES[pose])


def palm(side=Side.LEFT, pose="flat"):
    wrist = looking((0.2 * side - 0.1, 1.35, -0.3), 0.0, 0.9) @ Pose(rotation=(0.0, 0.0, 1.0, 0.0))
    return from_hinges(side, wrist, POSES[pose])


def finger_at(place, side=Side.RIGHT):
    hand = from_hinges(side, Pose(), POSES["point"])
    return hand.moved(Pose.of(place - hand.positions[INDEX_TIP].astype(float)))


@pytest.mark.parametrize("pinch", [(None, right("pinch")), (left("pinch"), right("point"))])
def test_pointing_and_pinching_goes_where_the_arc_lands(pinch):
    user = User()
    assert not user.hold(1.0, right=right("point"))
    end = user.shown.strokes[0][-1, 3:6]
    (command,) = user.hold(0.3, *pinch)
    assert command.name == "teleport" and command.arguments == pytest.approx(
        {"x": end[0], "z": end[2]}, abs=1e-5
    )
    assert abs(end[1]) < 1e-5 and -4.5 < end[2] < -3 and not user.shown.strokes


@pytest.mark.parametrize(
    "steps",
    [
        [(1.0, right("relaxed"))],
        [(0.3, right("point"))],
        [(1.0, right("point")), (0.7, right("relaxed"))],
        [(1.0, right("point")), (0.1, right("relaxed", Pose((0.2, 1.15, -0.5))))],
        [(1.0, right("point")), (0.1, None)],
    ],
    ids=["no point", "a short point", "a late pinch", "a reach", "a lost hand"],
)
def test_an_ordinary_pinch_goes_nowhere(steps):
    user = User()
    assert not [
        each for seconds, hand in (*steps, (0.3, right("pinch"))) for each in user.hold(seconds, right=hand)
    ]


def test_a_pinch_that_takes_a_prop_goes_nowhere_but_the_prop_can_come_along():
    user = User()
    user.hold(1.0, right=right("point"))
    user.props = (PropState("cube", Pose(), "me"),)
    assert not user.hold(1.0, left("pinch"), right("point"))
    assert [each.name for each in user.hold(0.3, left("pinch"), right("pinch"))] == ["teleport"]


@pytest.mark.parametrize("z", [-2.0, -0.2])
def test_the_arc_stops_at_a_wall_even_if_the_hand_is_through_it(z):
    user = User([Shape("box", Pose((0.0, 1.5, z)), (6.0, 3.0, 0.1))])
    user.hold(1.0, right=right("point"))
    assert user.shown.strokes[1][0, 2] == pytest.approx(z + 0.05, abs=1e-4)
    assert not user.hold(0.3, right=right("pinch"))


def test_a_real_persons_gestures_send_nothing(data):
    user = User()
    frames = read_capture(data / "hands" / "quest3_capture.json")
    assert not [each for frame in frames for each in user.hold(1 / 90, *frame.hands, head=frame.head)]


@pytest.mark.parametrize("side", Side)
def test_the_menu_starts_and_stops_a_recording_once_a_press(side):
    user = User()
    offered = (palm(side), None)[:: 1 - 2 * side]
    for user.is_recording in (False, True):
        user.hold(0.7, *offered)
        finger = finger_at(user.controls.menu.buttons["record"], Side(1 - side))
        pressing = (palm(side), finger)[:: 1 - 2 * side]
        assert not user.hold(0.3, *pressing)
        button = user.shown.panels[0].widgets[-1]
        assert button.text == ("Record", "Stop recording")[user.is_recording] and 0.5 < button.share < 0.7
        (command,) = user.hold(2.0, *pressing)
        assert (command.name, command.arguments) == ("record", {"on": not user.is_recording})
        assert not user.shown.strokes


@pytest.mark.parametrize("name", ["recentre", "calibrate_height"])
def test_height_and_heading_are_taken_after_a_countdown(name):
    user = User()
    user.hold(0.7, palm())
    assert not user.hold(0.6, palm(), finger_at(user.controls.menu.buttons[name]))
    assert not user.hold(2.0) and user.shown.labels[0].text.endswith(": 1")
    assert [each.name for each in user.hold(2.0)] == [name] and not user.shown.labels


@pytest.mark.parametrize(
    ("hand", "head"),
    [(left("flat"), HEAD), (palm(pose="fist"), HEAD), (palm(), looking(HEAD.position, math.pi / 2, 0.0))],
    ids=["palm down", "holding something", "looking away"],
)
def test_the_menu_stays_shut(hand, head):
    user = User()
    user.hold(2.0, hand, head=head)
    assert not user.shown.panels


def test_a_replay_sends_no_commands_again():
    file = Driver()
    file.live = False
    assert are_hands_live([Driver()], ["simulator"]) and are_hands_live(
        [file, Display()], ["a.c3d", "openxr"]
    )
    assert not are_hands_live([file], ["a.json"]) and not are_hands_live(
        [Display(), file], ["openxr", "A.MCAP"]
    )


def test_the_arc_ends_at_a_solid_model_and_a_pinch_goes_nowhere():
    wall = np.array([(-5.0, -2.0, 5.0, -2.0, 0.0)])
    user = User(solids=[SolidModel(None, wall, wall)])
    user.hold(1.0, right=right("point"))
    assert -2.0 < user.shown.strokes[0][-1, 5] < -1.7
    assert not user.hold(0.3, right=right("pinch"))
