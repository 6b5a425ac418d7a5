"""Reading the bodies, joints, coordinates and markers of an `.osim` file, from OpenSim 3 or 4."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.files import read_text
from xrapp.fit.joints import XYZ
from xrapp.fit.model import FREE, Marker, as_vec3
from xrapp.fit.opensim import curves
from xrapp.fit.opensim.curves import Curve
from xrapp.fit.opensim.joint_types import AXES, Step, backwards, jointed_body, onto_ellipsoid, slides_first
from xrapp.fit.opensim.linkage import resting_segments
from xrapp.fit.opensim.model import Body, Coordinate, Coupler, Mechanism, Move, OpenSimModel
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3

MAX_BYTES = 64 << 20
MAX_BODIES, MAX_COORDINATES, MAX_MARKERS, MAX_NUMBERS, MAX_NESTING = 256, 1024, 1024, 2000, 50
_GROUND = "ground"
_SPLINES = ("SimmSpline", "NaturalCubicSpline", "natCubicSpline")
_IDENTITY = curves.polynomial(1.0, 0.0)
# OpenSim's own parser lets comments and credits hold anything, and tags hold `::`.
_PROSE = re.compile(r"<!--.*?(?:-->|\Z)|<(credits|publications)>.*?(?:</\1>|\Z)", re.S)


class _Joint(NamedTuple):
    name: str
    parent: str
    child: str
    steps: list[Step]
    """From the parent body's frame to the child's."""
    coordinates: list[Coordinate]


def read_osim(path: Path) -> OpenSimModel:
    """Return a model's kinematics. Muscles, masses and meshes are passed over."""
    text = _PROSE.sub(lambda prose: "\n" * prose[0].count("\n"), read_text(path, MAX_BYTES))
    try:
        root = fromstring(text.replace("::", "_").lstrip())
    except ParseError as error:
        raise XrappError(f"{path} is no whole OpenSim model ({error}). Save it again in OpenSim.") from None
    model = root if root.tag == "Model" else root.find("Model")
    if model is None:
        raise XrappError(f"{path} holds no <Model>. Give the .osim file that OpenSim's Scale tool wrote.")
    try:
        mechanism, markers = _Document(model).read()
        segments = resting_segments(mechanism)
        # The model's own name is often the subject's, so the outputs get the file's.
        return OpenSimModel(path.stem, segments, markers, calibrated=True, mechanism=mechanism)
    except XrappError as error:
        raise XrappError(f"{path}: {error}") from None


class _Document:
    """The components of a model, found by their paths."""

    def __init__(self, model: Element) -> None:
        self._paths: dict[Element, str] = {}
        self._holders: dict[Element, Element] = {}
        self._parts: dict[str, list[Element]] = {"body": [], "joint": [], "constraint": [], "marker": []}
        self._index(model, model, "", 0)
        kinds = ("Body", "Ground", "PhysicalOffsetFrame")
        self._frames = {path: each for each, path in self._paths.items() if each.tag in kinds}
        for kind, limit in (("body", MAX_BODIES), ("joint", MAX_BODIES), ("marker", MAX_MARKERS)):
            if len(self._parts[kind]) > limit:
                raise XrappError(f"it has more than {limit:,} of the kind {kind}, the limit.")

    def read(self) -> tuple[Mechanism, tuple[Marker, ...]]:
        kinds = (*AXES, "CustomJoint")
        enforced = [
            each
            for each in self._parts["constraint"]
            if _flag(each, "isEnforced", True) and not _flag(each, "isDisabled")
        ]
        lacking = [each for each in self._parts["joint"] if each.tag not in kinds]
        lacking += [each for each in enforced if each.tag != "CoordinateCouplerConstraint"]
        if lacking:
            raise XrappError(
                f"xrapp cannot fit {', '.join(map(_title, lacking[:6]))}. It has the joints "
                f"{', '.join(kinds)}, and the CoordinateCouplerConstraint. Use OpenSim's own IK for it."
            )
        joints = [self._joint(each) for each in self._parts["joint"]]
        coordinates = tuple(each for joint in joints for each in joint.coordinates)
        names = [each.name for each in coordinates]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise XrappError(f"more than one coordinate is named {repeated[0]!r}. Rename one.")
        if not 0 < len(names) <= MAX_COORDINATES:
            raise XrappError(f"it has {len(names):,} coordinates, and needs from 1 to {MAX_COORDINATES:,}.")
        markers = tuple(map(self._marker, self._parts["marker"]))
        if not markers:
            raise XrappError("it has no markers. Give the model that OpenSim's Scale tool wrote with them.")
        bodies = _tree(joints, any(marker.segment == _GROUND for marker in markers))
        if loose := [each for each in markers if each.segment not in {body.name for body in bodies}]:
            raise XrappError(f"no joint leads to {loose[0].segment!r}, which carries {loose[0].name!r}.")
        return Mechanism(bodies, coordinates, _couplers(enforced, names)), markers

    def _index(self, element: Element, holder: Element, path: str, depth: int) -> None:
        """`holder` is the nearest component above, and `path` is its path."""
        if depth > MAX_NESTING:
            raise XrappError(f"its elements are nested more than {MAX_NESTING} deep, the limit.")
        for child in element:
            if child.tag in ("defaults", "groups"):
                continue
            # The name of a set may be left out, but a path always has it.
            is_set = child.tag in ("BodySet", "JointSet", "ConstraintSet", "MarkerSet")
            name = child.tag.lower() if is_set else child.get("name")
            if name is None:
                self._index(child, holder, path, depth + 1)
                continue
            self._paths[child], self._holders[child] = f"{path}/{name}", holder
            if child.tag in ("Body", "Marker"):
                self._parts[child.tag.lower()].append(child)
            elif child.tag.endswith("Joint") or element.tag == "Joint" or holder.tag == "JointSet":
                self._parts["joint"].append(child)
            elif child.tag.endswith("Constraint") or holder.tag == "ConstraintSet":
                self._parts["constraint"].append(child)
            self._index(child, child, self._paths[child], depth + 1)

    def _frame(self, owner: Element, socket: str) -> tuple[str, Pose]:
        """Return the body that a socket leads to, through any offset frames, and the pose in that body."""
        pose = Pose()
        for _ in range(MAX_NESTING):
            older = _text(owner, f"socket_{socket}_connectee_name")
            reference = _text(owner, f"socket_{socket}") or older or _text(owner, "body")
            frame = self._frames.get(posixpath.normpath(posixpath.join(self._paths[owner], reference)))
            name = reference.rpartition("/")[2]
            if frame is None:
                alike = [each for each in self._frames.values() if each.get("name") == name]
                frame = alike[0] if len(alike) == 1 else None
            if frame is None and name != _GROUND:
                raise XrappError(f"{_title(owner)} is attached to {reference!r}, which is no body or frame.")
            if frame is None or frame.tag != "PhysicalOffsetFrame":
                return _GROUND if frame is None or frame.tag == "Ground" else _name(frame), pose
            owner, socket, pose = frame, "parent", _pose(frame, "translation", "orientation") @ pose
        raise XrappError(f"{_title(owner)} is attached to itself, through other frames.")

    def _joint(self, element: Element) -> _Joint:
        coordinates = [_coordinate(each) for each in element.iter("Coordinate")]
        steps, coordinates = _motion(element, coordinates)
        if element.find("parent_body") is None:
            (parent, outer), (child, inner) = (
                self._frame(element, f"{e}_frame") for e in ("parent", "child")
            )
        else:
            # OpenSim 3 keeps a joint in its child body.
            parent, outer = (
                _text(element, "parent_body"),
                _pose(element, "location_in_parent", "orientation_in_parent"),
            )
            child, inner = _name(self._holders[element]), _pose(element, "location", "orientation")
            steps = backwards(steps) if _flag(element, "reverse") else steps
        slides = {each.coordinate for each in steps if isinstance(each, Move) and not each.turns}
        if _GROUND in (parent, child) and len(slides) >= 2:
            coordinates = [replace(each, is_global=True) for each in coordinates]
        return _Joint(_name(element), parent, child, [outer, *steps, inner.inverse()], coordinates)

    def _marker(self, element: Element) -> Marker:
        body, pose = self._frame(element, "parent_frame")
        return Marker(_name(element), body, pose.apply(_vector(element, "location")))


def _motion(joint: Element, coordinates: list[Coordinate]) -> tuple[list[Step], list[Coordinate]]:
    """Return the steps from a joint's parent frame to its child frame, and its coordinates, typed."""
    if joint.tag == "CustomJoint":
        listed = list(_transform_axes(joint))
        given = {each.name for each in coordinates}
        axes, named = [each[:4] for each in listed], dict.fromkeys(each[2] for each in listed if each[2])
        coordinates += [Coordinate(name) for name in named if name not in given]
        angles = {name for _, turns, name, _, is_plain in listed if turns and is_plain}
    else:
        count = len(AXES[joint.tag])
        if len(coordinates) > count:
            raise XrappError(f"{_title(joint)} lists {len(coordinates)} coordinates, and takes {count}.")
        coordinates += [Coordinate(f"{_name(joint)}_coord_{k}") for k in range(len(coordinates), count)]
        axes = [(axis, turns, c.name, _IDENTITY) for (axis, turns), c in zip(AXES[joint.tag], coordinates)]
        angles = {name for _, turns, name, _ in axes if turns}
    steps = slides_first(axes)
    if joint.tag == "EllipsoidJoint":
        steps = onto_ellipsoid(_vector(joint, "radii_x_y_z"), axes[0][2], axes[1][2]) + steps
    return steps, [replace(each, is_angle=each.name in angles) for each in coordinates]


def _transform_axes(joint: Element) -> Iterator[tuple[Vec3, bool, str, Curve, bool]]:
    """Yield each axis, whether it turns, its coordinate and curve, and whether the curve is x or -x."""
    elements = {_name(each): each for each in joint.iter("TransformAxis")}
    order = [f"{kind}{number}" for kind in ("rotation", "translation") for number in "123"]
    if unknown := set(elements).difference(order):
        raise XrappError(f"{_title(joint)} has the axis {min(unknown)!r}. Save the model in OpenSim 3 or 4.")
    for k, key in enumerate(order):
        element = elements.get(key)
        function = None if element is None else _function_in(element)
        if element is None or function is None:
            continue
        axis, names = np.array(_vector(element, "axis", XYZ[k % 3])), _text(element, "coordinates").split()
        curve = _curve(function, _title(joint))
        if len(names) > 1 or not (names or curve.constant is not None) or not axis.any():
            raise XrappError(f"{key} of {_title(joint)} needs a direction and exactly one coordinate.")
        x, y, z = (axis / np.linalg.norm(axis)).tolist()
        is_plain = function.tag == "LinearFunction" and curve.slope in (1, -1)
        yield (x, y, z), k < 3, "".join(names), curve, is_plain


def _function_in(element: Element) -> Element | None:
    """Return the function that an element holds, with or without a wrapper. Only classes have capitals."""
    for child in element:
        if child.tag[0].isupper():
            return child
        if child.tag.endswith("function") and len(child):
            return child[0]
    return None


def _curve(function: Element, owner: str) -> Curve:
    kind = function.tag
    if kind == "Constant":
        return curves.polynomial(_number(function, "value", 0.0))
    if kind in ("LinearFunction", "PolynomialFunction"):
        coefficients = _numbers(function, "coefficients").tolist() or [1.0, 0.0]
        if len(coefficients) > MAX_NESTING or (kind == "LinearFunction" and len(coefficients) != 2):
            raise XrappError(f"a {kind} of {owner} has {len(coefficients)} coefficients.")
        return curves.polynomial(*coefficients)
    if kind == "MultiplierFunction" and (inner := _function_in(function)) is not None:
        return _curve(inner, owner).times(_number(function, "scale", 1.0))
    if kind in (*_SPLINES, "PiecewiseLinearFunction"):
        x, y = _numbers(function, "x"), _numbers(function, "y")
        if len(x) != len(y) or len(x) < 2 or not (np.diff(x) > 0).all():
            raise XrappError(f"a {kind} of {owner} needs two or more rising x, and as many y.")
        return curves.simm_spline(x, y) if kind in _SPLINES else curves.polyline(x, y)
    raise XrappError(
        f"xrapp cannot fit the {kind} of {owner}. It has Constant, LinearFunction, PolynomialFunction, "
        "PiecewiseLinearFunction, SimmSpline and MultiplierFunction."
    )


def _coordinate(element: Element) -> Coordinate:
    if _flag(element, "prescribed"):
        raise XrappError(f"{_title(element)} is prescribed as a function of time. Lock it, or set it free.")
    ends = _numbers(element, "range", infinite=True).tolist() or FREE
    if len(ends) != 2 or ends[0] > ends[1]:
        raise XrappError(f"{_title(element)} needs a range of two numbers, the lower first.")
    default = _number(element, "default_value", 0.0)
    clamped, locked = _flag(element, "clamped"), _flag(element, "locked")
    return Coordinate(_name(element), default, (ends[0], ends[1]), clamped, locked)


def _couplers(constraints: list[Element], coordinates: list[str]) -> tuple[Coupler, ...]:
    waiting: dict[str, Coupler] = {}
    for each in constraints:
        independent = _text(each, "independent_coordinate_names").split()
        dependent, function = _text(each, "dependent_coordinate_name"), _function_in(each)
        if len(independent) != 1 or function is None or dependent in waiting:
            raise XrappError(
                f"xrapp cannot fit {_title(each)}: it needs one function of one coordinate, "
                "and a dependent coordinate of its own."
            )
        for name in (dependent, *independent):
            if name not in coordinates:
                raise XrappError(f"{_title(each)} names no coordinate {name!r}. {suggest(name, coordinates)}")
        curve = _curve(function, _title(each)).times(_number(each, "scale_factor", 1.0))
        waiting[dependent] = Coupler(dependent, independent[0], curve)
    ordered: list[Coupler] = []
    while ready := [name for name, each in waiting.items() if each.independent not in waiting]:
        ordered += map(waiting.pop, ready)
    if waiting:
        raise XrappError(
            f"the coordinates {', '.join(waiting)} are coupled in a circle. Remove one coupling."
        )
    return tuple(ordered)


def _tree(joints: list[_Joint], keeps_ground: bool) -> tuple[Body, ...]:
    """Return the bodies from the ground outwards. A joint may point either way."""
    bodies, waiting = {_GROUND: jointed_body(_GROUND, None, [])}, list(joints)
    while joint := next((each for each in waiting if each.parent in bodies or each.child in bodies), None):
        waiting.remove(joint)
        if joint.child not in bodies:
            bodies[joint.child] = jointed_body(joint.child, joint.parent, joint.steps)
        elif joint.parent not in bodies:
            bodies[joint.parent] = jointed_body(joint.parent, joint.child, backwards(joint.steps))
        else:
            raise XrappError(f"the joint {joint.name!r} closes a loop, and xrapp fits only trees of bodies.")
    if waiting:
        raise XrappError(f"no joint leads from the ground to {waiting[0].parent!r} or {waiting[0].child!r}.")
    ground, first, *others = bodies.values()
    if keeps_ground or any(body.parent == _GROUND for body in others):
        return (ground, first, *others)
    return (first._replace(parent=None), *others)


def _name(element: Element) -> str:
    return element.get("name", "")


def _title(element: Element) -> str:
    return f"the {element.tag} {_name(element)!r}" if _name(element) else f"a {element.tag}"


def _text(element: Element, key: str) -> str:
    return element.findtext(key, "").strip()


def _flag(element: Element, key: str, default: bool = False) -> bool:
    text = _text(element, key).casefold()
    if text not in ("", "true", "false", "1", "0"):
        raise XrappError(f"{key} of {_title(element)} is {text[:40]!r}, and must be true or false.")
    return text in ("true", "1") if text else default


def _numbers(element: Element, key: str, infinite: bool = False) -> Floats:
    try:
        values = np.array(_text(element, key).split(), float)
    except ValueError:
        values = np.array([math.nan])
    if not (np.abs(values) <= (math.inf if infinite else 1e12)).all() or len(values) > MAX_NUMBERS:
        raise XrappError(
            f"{key} of {_title(element)} is {_text(element, key)[:40]!r}. It needs up to {MAX_NUMBERS:,} "
            "numbers, with decimal points and with spaces between them."
        )
    return values


def _number(element: Element, key: str, default: float) -> float:
    return next(iter(_numbers(element, key).tolist()), default)


def _vector(element: Element, key: str, default: Vec3 = (0.0, 0.0, 0.0)) -> Vec3:
    values = _numbers(element, key)
    if len(values) not in (0, 3):
        raise XrappError(f"{key} of {_title(element)} has {len(values)} numbers, and needs three.")
    return as_vec3(values) if len(values) else default


def _pose(element: Element, position: str, orientation: str) -> Pose:
    """An orientation is three turns, about X, the new Y and the newest Z."""
    x, y, z = quat.from_axis_angle(np.eye(3), _vector(element, orientation))
    return Pose.of(_vector(element, position), quat.mul(quat.mul(x, y), z))
