"""OpenSim models for tests, and OpenSim's own kinematics and IK as the reference."""

import contextlib
import platform
import sys
import tempfile
from functools import cache

import numpy as np
import pytest
from requirements import need_module

from xrapp.formats.markers.files import write_trial
from xrapp.tracking.trial import Trial


@cache
def opensim():
    if platform.machine() == "aarch64" or sys.version_info >= (3, 14):
        pytest.skip("opensim has no wheel for this platform")
    # It opens a log in the working folder.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        module = need_module("opensim")
        module.Logger.removeFileSink()
    module.Logger.setLevelString("off")
    return module


def spline(x, y, tag="SimmSpline"):
    return f"<{tag}><x>{' '.join(map(str, x))}</x><y>{' '.join(map(str, y))}</y></{tag}>"


def linear(slope=1, intercept=0):
    return f"<LinearFunction><coefficients>{slope} {intercept}</coefficients></LinearFunction>"


def constant(value=0):
    return f"<Constant><value>{value}</value></Constant>"


def times(scale, function):
    return f"<MultiplierFunction><function>{function}</function><scale>{scale}</scale></MultiplierFunction>"


def coordinate(name, low=-3, high=3, default=0, clamped=False, locked=False):
    return (
        f'<Coordinate name="{name}"><default_value>{default}</default_value><range>{low} {high}</range>'
        f"<clamped>{str(clamped).lower()}</clamped><locked>{str(locked).lower()}</locked></Coordinate>"
    )


def transform(**axes):
    """Each keyword, such as rotation1, is an axis, a coordinate and a function."""
    rows = []
    for k, key in enumerate(f"{kind}{n}" for kind in ("rotation", "translation") for n in "123"):
        axis, name, function = axes.get(
            key, (("0 0 1", "1 0 0", "0 1 0", "1 0 0", "0 1 0", "0 0 1")[k], "", constant())
        )
        rows.append(
            f'<TransformAxis name="{key}"><coordinates>{name}</coordinates><axis>{axis}</axis>'
            f"<function>{function}</function></TransformAxis>"
        )
    return f"<SpatialTransform>{''.join(rows)}</SpatialTransform>"


def turns(*names):
    axes = ("0 0 1", "1 0 0", "0 1 0")
    return {f"rotation{k + 1}": (axes[k], name, linear()) for k, name in enumerate(names)}


def body(name, kind, parent, at, coordinates, extra="", tilt="0 0 0", own="0 0 0", own_tilt="0 0 0"):
    """A body with its joint, as OpenSim 3 has it."""
    return (
        f'<Body name="{name}"><mass>1</mass><mass_center>0 0 0</mass_center>'
        "<inertia_xx>1</inertia_xx><inertia_yy>1</inertia_yy><inertia_zz>1</inertia_zz>"
        "<inertia_xy>0</inertia_xy><inertia_xz>0</inertia_xz><inertia_yz>0</inertia_yz>"
        f'<Joint><{kind} name="to_{name}">{extra}<parent_body>{parent}</parent_body>'
        f"<location_in_parent>{at}</location_in_parent><orientation_in_parent>{tilt}</orientation_in_parent>"
        f"<location>{own}</location><orientation>{own_tilt}</orientation>"
        f"<CoordinateSet><objects>{''.join(coordinates)}</objects></CoordinateSet></{kind}></Joint></Body>\n"
    )


def coupler(dependent, independent, function, extra=""):
    return (
        f'<CoordinateCouplerConstraint name="{dependent}_con">{extra}'
        f"<coupled_coordinates_function>{function}</coupled_coordinates_function>"
        f"<independent_coordinate_names>{independent}</independent_coordinate_names>"
        f"<dependent_coordinate_name>{dependent}</dependent_coordinate_name></CoordinateCouplerConstraint>"
    )


def cluster(name):
    places = ("0.07 -0.1 0.02", "-0.03 -0.2 0.08", "0.02 -0.3 -0.06")
    return [(f"{name}_m{k}", name, place) for k, place in enumerate(places)]


def document(bodies, markers, constraints=""):
    listed = "".join(
        f'<Marker name="{name}"><body>{on}</body><location>{at}</location></Marker>\n'
        for name, on, at in markers
    )
    return (
        '<?xml version="1.0" encoding="UTF-8" ?>\n<OpenSimDocument Version="30000"><Model name="Ann_Smith">\n'
        '<BodySet><objects><Body name="ground"><mass>0</mass><Joint /></Body>\n'
        f"{''.join(bodies)}</objects></BodySet><ConstraintSet><objects>{constraints}</objects></ConstraintSet>"
        f"<MarkerSet><objects>{listed}</objects></MarkerSet></Model></OpenSimDocument>\n"
    )


def walker(planar=False):
    """A trunk and two legs with sliding knees, coupled kneecaps, oblique ankles and locked toes."""
    root = {"translation1": ("1 0 0", "tx", linear()), "translation2": ("0 1 0", "ty", linear())}
    placing = [coordinate("tilt", -1.57, 1.57), coordinate("tx", -5, 5), coordinate("ty", -1, 2, 0.95)]
    if planar:
        root |= turns("tilt")
    else:
        root |= turns("tilt", "list", "heading") | {"translation3": ("0 0 1", "tz", linear())}
        placing += [coordinate("list", -1.57, 1.57), coordinate("heading", -1.57, 1.57, clamped=True)]
        placing += [coordinate("tz", -3, 3)]
    bodies = [
        body("pelvis", "CustomJoint", "ground", "0 0 0", placing, transform(**root)),
        body("torso", "PinJoint", "pelvis", "-0.1 0.08 0", [coordinate("back", -1, 1)]),
    ]
    markers = [("r_asis", "pelvis", "0.02 0.03 0.13"), ("l_asis", "pelvis", "0.02 0.03 -0.13")]
    markers += [("V_Sacral", "pelvis", "-0.17 0.04 0"), ("top", "torso", "0 0.6 0")]
    constraints, x = "", [-2.1, -1.6, -1.0, -0.5, -0.2, 0.2]
    for s, sign in (("r", 1), ("l", -1)):
        hip = [f"hip_flexion_{s}", f"hip_adduction_{s}", f"hip_rotation_{s}"][: 1 if planar else 3]
        knee = turns(f"knee_{s}") | {
            "translation1": (
                "1 0 0",
                f"knee_{s}",
                times(1.1, spline(x, [-0.003, 0.004, 0.003, 0, -0.003, -0.005])),
            ),
            "translation2": ("0 1 0", f"knee_{s}", spline(x, [-0.42, -0.41, -0.405, -0.4, -0.397, -0.396])),
        }
        ankle = {"rotation1": (f"{-0.1 * sign} {-0.17 * sign} 0.98", f"ankle_{s}", linear())}
        cap = {"rotation1": ("0 0 1", f"cap_{s}", spline(x, [-1.7, -1.3, -0.7, -0.2, 0, 0]))}
        bodies += [
            body(
                f"femur_{s}",
                "CustomJoint",
                "pelvis",
                f"-0.07 -0.07 {0.08 * sign}",
                [coordinate(name, -1.5, 1.5) for name in hip],
                transform(**turns(*hip)),
            ),
            body(
                f"tibia_{s}",
                "CustomJoint",
                f"femur_{s}",
                "0 0 0",
                [coordinate(f"knee_{s}", -2.1, 0.1, clamped=True)],
                transform(**knee),
            ),
            body(
                f"patella_{s}",
                "CustomJoint",
                f"femur_{s}",
                "0 -0.4 0",
                [coordinate(f"cap_{s}")],
                transform(**cap),
            ),
            body(
                f"foot_{s}",
                "CustomJoint",
                f"tibia_{s}",
                "0 -0.43 0",
                [coordinate(f"ankle_{s}", -1, 1)],
                transform(**ankle),
            ),
            body(
                f"toes_{s}",
                "PinJoint",
                f"foot_{s}",
                "0.13 -0.04 0",
                [coordinate(f"mtp_{s}", default=0.1, locked=True)],
            ),
        ]
        constraints += coupler(f"cap_{s}", f"knee_{s}", linear())
        markers += cluster(f"femur_{s}") + cluster(f"tibia_{s}")
        markers += [(f"heel_{s}", f"foot_{s}", "-0.06 -0.02 0"), (f"toe_{s}", f"toes_{s}", "0.06 0 0")]
    return document(bodies, markers, constraints)


def arm():
    """Two hinges on a base that is fixed to the ground, with three markers."""
    bodies = [
        body("base", "WeldJoint", "ground", "0 0.8 0", []),
        body(
            "humerus",
            "CustomJoint",
            "base",
            "-0.02 -0.01 0.17",
            [coordinate("shoulder", -1.5, 3.1)],
            transform(rotation1=("-0.06 0.002 0.998", "shoulder", linear())),
        ),
        body("ulna", "PinJoint", "humerus", "0.006 -0.29 -0.01", [coordinate("elbow", 0, 2.3, clamped=True)]),
    ]
    markers = [("acromion", "base", "-0.01 0.04 0.17"), ("epicondyle", "humerus", "0.005 -0.29 0.03")]
    return document(bodies, [*markers, ("styloid", "ulna", "0 -0.24 0.04")])


def every_joint():
    """Each kind of joint and function, between tilted frames, with couplings within and across branches."""
    x, y = [-0.4, -0.1, 0.1, 0.2, 0.45], [0.3, -0.1, 0.05, 0.2, 0.1]
    custom = transform(
        rotation1=("0.6 0 0.8", "custom0", linear(-1, 0.2)),
        rotation2=("0 1 0", "custom0", spline(x, y, "NaturalCubicSpline")),
        rotation3=("1 0.2 0", "custom1", times(0.7, linear())),
        translation1=("1 1 0", "custom1", times(0.1, spline(x[:3], y[:3]))),
        translation2=(
            "0 1 0",
            "custom2",
            "<PolynomialFunction><coefficients>0.1 0 0.3 0.02</coefficients></PolynomialFunction>",
        ),
        translation3=("0 0 1", "custom0", times(0.1, spline(x, y, "PiecewiseLinearFunction"))),
    )
    rows = [
        ("free", "FreeJoint", "ground", 6, ""),
        ("ball", "BallJoint", "free", 3, ""),
        ("gimbal", "GimbalJoint", "free", 3, ""),
        ("universal", "UniversalJoint", "ball", 2, ""),
        ("planar", "PlanarJoint", "gimbal", 3, ""),
        ("ellipsoid", "EllipsoidJoint", "free", 3, "<radii_x_y_z>0.07 0.15 0.1</radii_x_y_z>"),
        ("weld", "WeldJoint", "ellipsoid", 0, ""),
        ("pin", "PinJoint", "weld", 1, ""),
        ("slider", "SliderJoint", "ground", 1, ""),
        ("custom", "CustomJoint", "free", 3, custom),
    ]
    random = np.random.default_rng(0)
    bodies = []
    for name, kind, parent, count, extra in rows:
        at, tilt, own, own_tilt = (
            " ".join(map(str, row)) for row in random.uniform(-0.3, 0.3, (4, 3)).round(3)
        )
        coordinates = [coordinate(f"{name}{k}", -1, 1) for k in range(count)]
        bodies.append(body(name, kind, parent, at, coordinates, extra, tilt, own, own_tilt))
    constraints = coupler("pin0", "universal1", linear(0.5, 0.1), "<scale_factor>1.2</scale_factor>")
    constraints += coupler("universal1", "gimbal0", spline(x, y))
    constraints += coupler("ball0", "gimbal1", linear(), "<isDisabled>true</isDisabled>")
    return document(bodies, [marker for name, *_ in rows for marker in cluster(name)], constraints)


def saved_by_opensim(path):
    """Return the same model as OpenSim 4 writes it."""
    model = opensim().Model(str(path))
    model.finalizeConnections()
    model.printToXML(str(newer := path.with_name(f"{path.stem}_4.osim")))
    return newer


def played(path, motion):
    """Return OpenSim's marker names, paths (T, K, 3) and all coordinates for `motion`, paths by name."""
    model = opensim().Model(str(path))
    state, coordinates, markers = model.initSystem(), model.getCoordinateSet(), model.getMarkerSet()
    couplers = [opensim().CoordinateCouplerConstraint.safeDownCast(each) for each in model.getConstraintSet()]
    points, values = [], []
    for row in zip(*motion.values()):
        for name, value in zip(motion, row):
            coordinates.get(name).setValue(state, float(value), False)
        for each in 2 * [each for each in couplers if each.isEnforced(state)]:
            driver = coordinates.get(each.getIndependentCoordinateNames().get(0)).getValue(state)
            scale = float(each.getPropertyByName("scale_factor").toString())
            value = scale * each.getFunction().calcValue(opensim().Vector(1, driver))
            coordinates.get(each.getDependentCoordinateName()).setValue(state, value, False)
        model.realizePosition(state)
        assert np.abs(state.getQErr().to_numpy()).max(initial=0) < 1e-9
        points.append([each.getLocationInGround(state).to_numpy() for each in markers])
        values.append([each.getValue(state) for each in coordinates])
    names = [each.getName() for each in coordinates]
    return tuple(each.getName() for each in markers), np.array(points), dict(zip(names, np.array(values).T))


def write_markers(path, names, points, rate=100.0):
    write_trial(path, Trial(path.stem, rate, names, points))
    return path


def read_mot(path):
    """Return a motion file's columns, as OpenSim reads them."""
    table = opensim().TimeSeriesTable(str(path))
    columns = dict(zip(table.getColumnLabels(), table.getMatrix().to_numpy().T))
    return {"time": np.array(table.getIndependentColumn()), **columns}


def opensim_ik(model, trc):
    """Return the columns that OpenSim's own tool writes, with equal weights."""
    osim = opensim()
    loaded, tool, output = osim.Model(str(model)), osim.InverseKinematicsTool(), trc.with_suffix(".ik.mot")
    loaded.initSystem()
    tool.setModel(loaded)
    for marker in loaded.getMarkerSet():
        task = osim.IKMarkerTask()
        task.setName(marker.getName())
        task.setWeight(1.0)
        tool.getIKTaskSet().cloneAndAppend(task)
    tool.setMarkerDataFileName(str(trc))
    tool.setOutputMotionFileName(str(output))
    tool.setResultsDir(str(trc.parent))
    tool.set_report_errors(False)
    tool.run()
    return read_mot(output)
