"""Questions, answered by a script's steps, a fingertip, a ray and a controller."""

import numpy as np
import pytest
from takes import bits, stored

import xrapp
from xrapp.hands.hand import INDEX_TIP
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.hands.skeleton import KNUCKLES
from xrapp.tracking.frame import Controller
from xrapp.world.panels import facing
from xrapp.world.question import layout, question_of

HEAD = xrapp.Pose((0.4, 1.2, 0.3), xrapp.Pose.on_floor(0, 0, 0.7).rotation)
LONG = "\n\n".join(f"Paragraph {n} " + "has several words in it. " * 12 for n in range(5))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def script(*steps):
    with open("s.toml", "w") as file:  # noqa: PTH123
        file.writelines(f"[[step]]\n{step}\n" for step in steps)
    return "simulator:s.toml"


def answers(path):
    return [event for state in stored(path) for event in state.events if event.name == "answer"]


class Participant(xrapp.Driver):
    """Presses buttons by their texts, and a slider at a share of its length."""

    live = False

    def __init__(self, way, *targets):
        self.way, self.panel, self.time = way, None, 0.0
        self.moves = [(each, down) for each in targets for down in [False] * 12 + [True] * 12]

    @property
    def finished(self):
        return self.time > 8

    def observe(self, state):
        self.panel, self.time = next(iter(state.panels), self.panel), state.time

    def read(self, frame):
        frame.head = HEAD
        if self.panel is None or not self.moves:
            return
        target, is_down = self.moves.pop(0)
        if isinstance(target, float):
            slider = next(each for each in self.panel.widgets if each.kind == "slider")
            x, y = (target - 0.5) * slider.size[0], slider.centre[1]
        else:
            x, y = next((each.centre for each in self.panel.widgets if each.text == target), (1, 1))
        point = np.array(self.panel.pose.apply((x, y, 0.0)))
        shoulder = np.array(HEAD.apply((0.16, -0.2, 0.08)))
        pose = {"finger": "point", "ray": "pinch" if is_down else "flat"}.get(self.way)
        if pose is None:
            aim = facing(
                tuple(HEAD.apply((0.2, -0.4, -0.1))),
                tuple(2 * np.array(HEAD.apply((0.2, -0.4, -0.1))) - point),
            )
            frame.controllers = (None, Controller(aim, aim, float(is_down)))
            return
        hand = from_hinges(xrapp.Side.RIGHT, xrapp.Pose(rotation=HEAD.rotation), POSES[pose])
        if self.way == "finger":
            shift = self.panel.pose.apply((x, y, -0.01 if is_down else 0.04)) - hand.positions[INDEX_TIP]
        else:
            shift = shoulder + 0.45 * (point - shoulder) - hand.positions[KNUCKLES[0]]
        frame.hands = (None, hand.moved(xrapp.Pose.of(shift)))


@pytest.mark.parametrize("way", ["finger", "ray", "controller"])
def test_each_kind_is_answered_by_hand_and_replays_alike(way):
    def study(run):
        return [
            run.ask("Read this."),
            run.ask("It felt like my hand.", scale=7),
            run.ask("How sure?", slider=(0, 100, 5)),
            run.ask("Which?", choices=[0.1, 0.25], button=None),
        ]

    person = Participant(way, "OK", "OK", "2", "6", "OK", 0.3, "OK", "0.25")
    with xrapp.run(drivers=[person], headless=True, record="a.mcap") as run:
        live = study(run)
    assert live == [True, 6, 30, 0.25]
    assert {each.data["by"] for each in answers("a.mcap")} == {f"right {way}"}
    with xrapp.run("a.mcap", headless=True, record="b.mcap") as run:
        again = study(run)
    assert again == live and bits(stored("a.mcap")) == bits(stored("b.mcap"))


def test_a_finger_that_stays_through_the_button_turns_only_one_page():
    person = Participant("finger", "OK")
    person.moves += [("OK", True)] * 200
    with xrapp.run(drivers=[person], headless=True) as run:
        given = [run.ask("One"), run.ask("Two", timeout=1)]
    assert given == [True, None]


def test_a_long_text_is_paged_and_loses_no_word():
    question = question_of("q", LONG + "\n" + "word " * 900)
    pages = [layout(question, page).widgets[0].text for page in range(layout(question).pages)]
    assert len(pages) > 5 and " ".join(pages).split() == question.text.split()
    count = layout(question_of("q", LONG)).pages
    person = Participant("finger", "→", "←", *["→"] * (count - 1), "Start")
    with xrapp.run(drivers=[person], headless=True) as run:
        read = run.ask(LONG, button="Start")
    assert read and len(person.moves) < 12


def test_a_scripts_steps_answer_the_next_questions_after_their_seconds():
    steps = (
        "answer = 5",
        'answer = "LEFT"\nseconds = 0.5',
        "answer = true",
        "answer = 12.5",
        'key = "Space"',
        "seconds = 1",
    )
    with xrapp.run(script(*steps), headless=True, record="a.mcap") as run:
        run.wait(1.0)
        given = [run.ask("A page that the script does not know of."), run.ask("Mine?", scale=7, id="own")]
        given += [run.ask("Side?", choices=("right", "left")), run.ask("Rest."), run.ask("?", slider=(0, 20))]
        given += [run.wait_for("key", key="SPACE").data]
    assert given == [True, 5, "left", True, 12.5, {"key": "space"}]
    _, own, side, *_ = answers("a.mcap")
    assert (own.data["id"], own.data["answer"]) == ("own", 5) and 1.0 < own.time < 1.1
    assert side.data["seconds"] == pytest.approx(0.5, abs=0.012)


def test_an_answer_off_the_scale_names_its_step():
    with (
        pytest.raises(xrapp.XrappError, match=r"s.toml, \[\[step\]\] 1: 9 is no answer"),
        xrapp.run(script("answer = 9"), headless=True) as run,
    ):
        run.ask("Mine?", scale=7)


def test_a_take_that_begins_in_mid_question_replays_it():
    with xrapp.run(drivers=[Participant("finger", "3", "OK")], headless=True) as run:
        run._link.send("ask", id="q", text="Mine?", scale=5)
        run.wait(0.3)
        run.start_recording("late")
        run.wait(1.0)
    with xrapp.run(run.recordings[0], headless=True) as replay:
        event = replay.wait_for("answer")
    assert event.data["answer"] == 3


def test_the_panel_comes_back_to_someone_who_has_turned_away():
    turn = (
        "seconds = 0.1\nhead = { look = [0, 0] }",
        "seconds = 0.3\nhead = { look = [180, 0] }",
        "seconds = 2",
    )
    with xrapp.run(script(*turn), headless=True, record="a.mcap") as run:
        run.ask("Mine?", scale=7)
    places = [state.panels[0].pose.position[2] for state in stored("a.mcap")]
    assert set(np.round(places, 2)) == {-0.5, 0.5} and places[-1] > 0


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"scale": 1}, "2 to 21 points"),
        ({"scale": 7, "choices": ["a"]}, "one of scale"),
        ({"choices": "yes"}, "must be a list"),
        ({"choices": ["a", "a"]}, "must differ"),
        ({"slider": (5, 1)}, "least, greatest"),
        ({"scale": 7, "labels": list("abcde")}, "do not fall on"),
        ({"slider": (0, 1), "button": None}, "need their button"),
        ({"scale": 7}, "Nobody can answer"),
    ],
)
def test_a_wrong_question_is_refused_at_once(given, words):
    with xrapp.run(headless=True) as run, pytest.raises(xrapp.XrappError, match=words):
        run.ask("Mine?", **given)
