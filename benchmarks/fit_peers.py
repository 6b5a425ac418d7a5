"""OpenSim and Momentum on a gait task, for `fit.py`, which runs this under the peers' own interpreter.

Arguments: the peer, the task, and an .npz of `markers` (T, K, 3) and the `start` pose. It prints JSON with
the processor time of the solver's own calls for each frame, and the fitted markers.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

if sys.argv[1:2] == ["momentum"]:
    import pymomentum.marker_tracking  # noqa: F401  (it must load before numpy)

import numpy as np

Result = tuple[list[float], list[Any]]


def frame_of(axes: list[list[float]]) -> Any:
    """Return a rotation matrix whose z is the first axis, and whose y is the second if there is one."""
    z = np.array(axes[0])
    y = np.array(axes[1]) if len(axes) > 1 else np.cross(z, np.eye(3)[np.abs(z).argmin()])
    y /= np.linalg.norm(y)
    return np.column_stack([np.cross(y, z), y, z])


def run_opensim(task: dict[str, Any], markers: Any, start: Any) -> Result:
    import opensim as osim

    osim.Logger.setLevelString("off")
    model = osim.Model()
    bodies = {None: model.getGround()}
    for segment in task["segments"]:
        body = osim.Body(segment["name"], 1.0, osim.Vec3(0), osim.Inertia(1, 1, 1))
        bodies[segment["name"]] = body
        axes = [dof["axis"] for dof in segment["dofs"]]
        names = [dof["name"] for dof in segment["dofs"]] + [None] * (3 - len(axes))
        names += ["tx", "ty", "tz"] if segment["parent"] is None else [None] * 3
        axes += frame_of(axes).T[1::-1][len(axes) - 1 :].tolist() + np.eye(3).tolist()
        transform = osim.SpatialTransform()
        for k, (name, axis) in enumerate(zip(names, axes)):
            moved = transform.updTransformAxis(k)
            moved.setAxis(osim.Vec3(*axis))
            if name:
                moved.setCoordinateNames(osim.ArrayStr(name, 1))
                moved.set_function(osim.LinearFunction(1, 0))
        zero, offset = osim.Vec3(0), osim.Vec3(*segment["offset"])
        parent = bodies[segment["parent"]]
        model.addBody(body)
        model.addJoint(
            osim.CustomJoint(body.getName() + "_joint", parent, offset, zero, body, zero, zero, transform)
        )
    table, weights = osim.TimeSeriesTableVec3(), osim.SetMarkerWeights()
    table.setColumnLabels([marker["name"] for marker in task["markers"]])
    for marker in task["markers"]:
        model.addMarker(osim.Marker(marker["name"], bodies[marker["segment"]], osim.Vec3(*marker["offset"])))
        weights.cloneAndAppend(osim.MarkerWeight(marker["name"], marker["weight"]))
    for t, frame in enumerate(markers.tolist()):
        table.appendRow(float(t), osim.RowVectorVec3([osim.Vec3(*point) for point in frame]))
    state = model.initSystem()
    names = ["tx", "ty", "tz", *(dof["name"] for segment in task["segments"] for dof in segment["dofs"])]
    for name, value in zip(names, start.tolist()):
        model.getCoordinateSet().get(name).setValue(state, value, False)
    reference = osim.MarkersReference(table, weights)
    solver = osim.InverseKinematicsSolver(model, reference, osim.SimTKArrayCoordinateReference())
    solver.setAccuracy(1e-5)
    solver.assemble(state)
    seconds, fitted = [], []
    for t in range(len(markers)):
        state.setTime(float(t))
        began = time.process_time()
        solver.track(state)
        seconds.append(time.process_time() - began)
        fitted.append(
            [solver.computeCurrentMarkerLocation(m["name"]).to_numpy().tolist() for m in task["markers"]]
        )
    return seconds, fitted


def run_momentum(task: dict[str, Any], markers: Any, start: Any) -> Result:
    """One Momentum joint to a segment, in centimetres, with two Gauss-Newton steps and a line search."""
    from pymomentum import geometry, quaternion_np, skel_state_np, solver2

    segments = task["segments"]
    index = {segment["name"]: k for k, segment in enumerate(segments)}
    frames = {None: np.eye(3)} | {s["name"]: frame_of([dof["axis"] for dof in s["dofs"]]) for s in segments}
    joints, names = [], ["tx", "ty", "tz"]
    transform = np.zeros((7 * len(segments), len(start)), np.float32)
    transform[:3, :3] = np.eye(3)
    for k, segment in enumerate(segments):
        outer, own = frames[segment["parent"]].T, frames[segment["name"]]
        turn = quaternion_np.from_rotation_matrix(outer @ own)
        joints.append(
            geometry.Joint(
                segment["name"], index.get(segment["parent"], -1), turn, 100 * outer @ segment["offset"]
            )
        )
        for axis, dof in zip((2, 1, 0), segment["dofs"]):
            transform[7 * k + 3 + axis, len(names)] = np.sign(own[:, axis] @ dof["axis"])
            names.append(dof["name"])
    skeleton = geometry.Skeleton(joints)
    character = geometry.Character("task", skeleton, geometry.ParameterTransform(names, skeleton, transform))
    parents = np.array([index[marker["segment"]] for marker in task["markers"]], np.int32)
    offsets = np.array([100 * frames[m["segment"]].T @ m["offset"] for m in task["markers"]], np.float32)
    weights = np.array([marker["weight"] for marker in task["markers"]], np.float32)
    error = solver2.PositionErrorFunction(character)
    options = solver2.GaussNewtonSolverOptions()
    options.min_iterations = options.max_iterations = 2
    options.do_line_search = True
    solver = solver2.GaussNewtonSolver(solver2.SkeletonSolverFunction(character, [error]), options)
    pose = np.concatenate([100 * start[:3], start[3:]]).astype(np.float32)
    seconds, fitted = [], []
    for frame in (100 * markers).astype(np.float32):
        error.clear_constraints()
        error.add_constraints(parents, target=frame, offset=offsets, weight=weights)
        began = time.process_time()
        pose = solver.solve(pose)
        seconds.append(time.process_time() - began)
        state = geometry.model_parameters_to_skeleton_state(character, pose)
        fitted.append((skel_state_np.transform_points(state[parents], offsets) / 100).tolist())
    return seconds, fitted


def main() -> None:
    peer, task, arrays = sys.argv[1:]
    run = {"opensim": run_opensim, "momentum": run_momentum}[peer]
    with np.load(arrays) as data:
        seconds, fitted = run(
            json.loads(Path(task).read_text(encoding="utf-8")), data["markers"], data["start"]
        )
    print(json.dumps({"seconds": seconds, "fitted": fitted}))


if __name__ == "__main__":
    main()
