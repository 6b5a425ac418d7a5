"""How far each avatar's drawn wrists and fingertips are from the tracked ones, standing and seated."""

import tempfile
from pathlib import Path

import numpy as np
from trimesh.triangles import closest_point

import xrapp
from xrapp.hands.hand import INDEX_TIP, THUMB_TIP, WRIST, Hand
from xrapp.render.appearances import Appearances
from xrapp.render.people import People
from xrapp.rig.humanoid import HAND
from xrapp.rig.mesh import skin
from xrapp.spatial.types import Floats

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MODELS = (
    *sorted(DATA.glob("models/valid/*.glb")),
    DATA / "models/cesium_man.gltf",
    DATA / "models/cryptovoxels.vrm",
    DATA / "models/quaternius-ual/AnimationLibrary_Godot_Standard.gltf",
    *sorted(DATA.glob("faults/av_*")),
)
REACHES = ((0.18, -0.4, -0.5), (0.1, -0.2, -0.2), (0.6, -0.2, -0.1), (0.2, 0.35, -0.2), (-0.15, -0.3, -0.35))
"""The right wrist from the eyes. The left one mirrors it."""


def reaching(eyes: float) -> list[xrapp.State]:
    """Return a State at each reach, pointing and pinching."""
    text = f"[[step]]\nseconds = 0\nhead = {{ position = [0, {eyes}, 0], look = [0, -20] }}\n"
    for x, y, z in REACHES:
        for pose in ("point", "pinch"):
            text += "[[step]]\nseconds = 0.5\n"
            for side, across in (("right", x), ("left", -x)):
                text += f'{side} = {{ position = [{across}, {eyes + y}, {z}], pose = "{pose}" }}\n'
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "reach.toml").write_text(text)
        with xrapp.run(f"simulator:{folder}/reach.toml", headless=True) as run:
            return list(run)[45::45]


def drawn(people: People, state: xrapp.State) -> Floats:
    """Return the triangles (F, 3, 3) of all that is drawn of a person."""
    batches = people.batches(state)
    return np.concatenate([skin(m, b.slots[-1])[0][m.triangles] for b in batches for m in b.model])


def to_skin(triangles: Floats, point: Floats) -> float:
    near = triangles[np.argsort(np.linalg.norm(triangles.mean(axis=1) - point, axis=1))[:300]]
    return float(
        np.nanmin(np.linalg.norm(closest_point(near, np.tile(point, (len(near), 1))) - point, axis=1))
    )


def misses(people: People, state: xrapp.State, hand: Hand, triangles: Floats) -> tuple[float, ...]:
    avatar, body = people.appearances.own, state.me.body
    assert body is not None
    hands = (None, hand.joints) if hand.side else (hand.joints, None)
    wrist = np.linalg.norm(avatar.bones(body, hands)[HAND[hand.side], :3] - hand.positions[WRIST])
    return float(wrist), *(to_skin(triangles, hand.positions[tip]) for tip in (INDEX_TIP, THUMB_TIP))


def main() -> None:
    states = reaching(1.62) + reaching(1.2)
    print("| Avatar | Worst wrist, mm | Index tip | Thumb tip |\n|---|---|---|---|")
    for path in MODELS:
        people, found = People(Appearances(path)), []
        for state in states:
            triangles = drawn(people, state)
            found += [misses(people, state, shown.hand, triangles) for shown in state.me.hands if shown]
        print(f"| {path.name} | " + " | ".join(f"{each * 1e3:.1f}" for each in np.max(found, axis=0)) + " |")


if __name__ == "__main__":
    main()
