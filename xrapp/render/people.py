"""People as batches of skinned meshes, and their name tags."""

import functools

import numpy as np

from xrapp.hands.hand import HandStatus, ShownHand
from xrapp.hands.hinges import from_hinges
from xrapp.hands.model import HandModel
from xrapp.hands.poses import POSES
from xrapp.render.appearances import Appearances
from xrapp.render.faces import Faces
from xrapp.render.grasps import warm_up, with_grasps
from xrapp.render.meshes import Batch, Model, linear, paint
from xrapp.rig.avatars.avatar import Avatar
from xrapp.rig.body import Body, Source
from xrapp.rig.humanoid import HAND, HEAD, WRIST_FROM_HAND, Side
from xrapp.spatial import scalar
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3
from xrapp.tracking.person import Person
from xrapp.world.shapes import Label
from xrapp.world.state import State

_PLAIN_WHITE = paint()
_SKIN = paint()
_TAG_ABOVE_EYES, _TAG_HEIGHT, _TAG_LETTERS = 0.29, 0.11, 32


class People:
    """Sorts everyone's bodies and hands by model, so that a crowd costs as many draw calls as one person."""

    def __init__(self, appearances: Appearances) -> None:
        self.appearances = appearances
        self._relaxed_hands = [from_hinges(side, WRIST_FROM_HAND[side], POSES["relaxed"]) for side in Side]
        """In the space of the body's hand joints."""
        self.own_hands: tuple[HandModel | None, HandModel | None] = (None, None)
        """What the local person has in place of the usual hand models."""
        self.shows_names = True
        self._groups: dict[tuple[Model, bool], list[Floats]] = {}
        self._morphs: dict[Model, list[Floats]] = {}
        self._faces = Faces()

    def batches(self, state: State) -> list[Batch]:
        self._groups, self._morphs = {}, {}
        own, (me, *others) = self.appearances.own, (with_grasps(each, state) for each in state.people)
        # The wearer comes first without a head and last with one, and each view skips one of the two.
        if me.body is not None:
            self._add_body(state, me, me.body, own, hide_head=True)
        for person in others:
            self._add(state, person, self.appearances.peer_avatar(person.avatar))
        self._add(state, me, own, self.own_hands)
        worn = None if me.body is None else own.meshes
        return [
            Batch(model, slots, len(slots) // 2, translucent, model is worn, self._morphs.get(model, ()))
            for (model, translucent), slots in self._groups.items()
        ]

    def name_tags(self, state: State) -> list[Label]:
        tags = []
        for person in state.others if self.shows_names else ():
            if person.name_tag and (eyes := person.head or (person.body and person.body.eyes)):
                x, y, z = eyes.position
                name = person.name.replace("\n", " ")
                name = name if len(name) <= _TAG_LETTERS else name[: _TAG_LETTERS - 1] + "…"
                tags.append(Label(name, (x, y + _TAG_ABOVE_EYES, z), _TAG_HEIGHT))
        return tags

    def warm_up_state(self) -> State:
        """Return a State that uses every model that is loaded, by every path."""
        body = Body.t_pose()
        warm_up(self._relaxed_hands[0])
        hands = (ShownHand(self._relaxed_hands[0], opacity=0.5), None)
        others = tuple(
            Person("", body.eyes, hands, body, avatar=name) for name in ("", *self.appearances.loaded)
        )
        return State(0.0, Pose(), Person("", body.eyes, hands, body), others)

    def _add(
        self, state: State, person: Person, avatar: Avatar, hands: tuple[HandModel | None, ...] = (None, None)
    ) -> None:
        body = person.body
        if body is not None:
            self._add_body(state, person, body, avatar)
        for side, shown in enumerate(person.hands):
            model = hands[side] or self.appearances.hands[side]
            opacity = 0.0 if shown is None else shown.opacity
            if (
                shown is not None
                and opacity > 0
                and (body is None or not avatar.shows(body, side, shown.hand.joints, opacity))
            ):
                finish = _SKIN if opacity >= 1 else paint(opacity=opacity)
                # A character's fingers on a handle are still the body's own.
                if (
                    shown.status == HandStatus.POSED
                    and body is not None
                    and body.source.item(HEAD) != Source.TRACKED
                ):
                    finish = _painted(self.appearances.colour(person.name), True, opacity)
                self._put(model.meshes, opacity < 1, finish, model.matrices(shown.hand))
            if body is not None and opacity < 1 and not avatar.has_hands:
                finish = _painted(self.appearances.colour(person.name), True, 1 - opacity)
                relaxed = self._relaxed_hands[side].moved(body.pose(HAND[side]))
                self._put(model.meshes, opacity > 0, finish, model.matrices(relaxed))

    def _add_body(
        self, state: State, person: Person, body: Body, avatar: Avatar, hide_head: bool = False
    ) -> None:
        left, right = (None if shown is None else shown.hand.joints for shown in person.hands)
        left_share, right_share = (0.0 if shown is None else shown.opacity for shown in person.hands)
        is_mannequin = avatar is self.appearances.mannequin
        finish = _painted(self.appearances.colour(person.name), False, 1.0) if is_mannequin else _PLAIN_WHITE
        look = scalar.IDENTITY
        if avatar.face is not None:
            if hide_head:
                morphs: Floats = np.zeros(len(avatar.face.morphs))
            else:
                weights, angles = self._faces.express(person, body.eyes, state.people, state.time)
                morphs, look = avatar.face.pose(weights, *angles)
            self._morphs.setdefault(avatar.meshes, []).append(morphs)
        matrices = avatar.matrices(body, (left, right), hide_head, (left_share, right_share), look)
        self._put(avatar.meshes, False, finish, matrices)

    def _put(self, model: Model, translucent: bool, finish: Floats, matrices: Floats) -> None:
        self._groups.setdefault((model, translucent), []).extend((finish, matrices))


@functools.lru_cache(maxsize=256)
def _painted(colour: Vec3, plain: bool, opacity: float) -> Floats:
    red, green, blue = linear(colour) * (0.8 if plain else 1.0)
    return paint((red, green, blue), opacity, plain=plain)
