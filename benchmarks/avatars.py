"""The cost of making, loading and posing avatars, and how closely they follow a real walk."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from xrapp.formats.avatars.reader import load_avatar
from xrapp.formats.clips.files import read_clips
from xrapp.rig.avatars.avatar import Avatar
from xrapp.rig.avatars.mannequin import mannequin, tailor
from xrapp.rig.avatars.mannequin_mesh import make_mesh
from xrapp.rig.body import Body
from xrapp.rig.humanoid import HAND, TOES

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MODELS = (
    "valid/Asian_M_1_Casual.glb",
    "cesium_man.gltf",
    "cryptovoxels.vrm",
    "quaternius-ual/AnimationLibrary_Godot_Standard.gltf",
)
PLANTED = 0.1
"""Metres a second below which a toe counts as planted."""


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.thread_time()
        work()
        times.append(time.thread_time() - start)
    return statistics.median(times)


def report(name: str, make: Callable[[], object], avatar: Avatar, bodies: list[Body], rate: float) -> None:
    own = np.array([avatar.bones(body)[:22, :3] for body in bodies])
    theirs = np.array([body.positions for body in bodies])
    own_speed, speed = (np.linalg.norm(np.diff(p[:, TOES], axis=0), axis=2) * rate for p in (own, theirs))
    cells = (
        name,
        f"{sum(len(mesh.triangles) for mesh in avatar.meshes):,}",
        f"{median_seconds(make, 3) * 1e3:.0f}",
        f"{median_seconds(partial(avatar.matrices, bodies[0]), 2000) * 1e6:.1f}",
        f"{np.linalg.norm(own - theirs, axis=2)[:, HAND].max() * 1e3:.1f}",
        f"{own_speed[speed < PLANTED].mean() * 100:.1f} ({speed[speed < PLANTED].mean() * 100:.1f})",
    )
    print("| " + " | ".join(cells) + " |")


def main() -> None:
    (clip,) = read_clips(DATA / "locomotion/female1/Female1_B03_Walk1.bvh")
    bodies = [clip.body(frame) for frame in range(len(clip))]
    print("| Avatar | Triangles | Make or load, ms | Pose, us | Worst wrist, mm | Toe slide (clip), cm/s |")
    print("|---" * 6 + "|")
    report("mannequin", make_mesh, mannequin(), bodies, clip.rate)
    for model in MODELS:
        load = partial(load_avatar, DATA / "models" / model)
        report(Path(model).parts[0], load, load(), bodies, clip.rate)
    fitting = median_seconds(partial(tailor, clip.offsets), 200)
    print(f"\nFitting the mannequin to new proportions takes {fitting * 1e6:.0f} us, once for each person.")


if __name__ == "__main__":
    main()
