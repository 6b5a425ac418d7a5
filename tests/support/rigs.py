"""A walk whose every property is known, and BVH files of it on other people's kinds of skeleton."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from xrapp.rig import humanoid, kinematics
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import (
    DEFAULT_OFFSETS,
    FOOT,
    HAND,
    LOWER_ARM,
    LOWER_LEG,
    NAMES,
    PARENTS,
    TOES,
    UPPER_ARM,
    UPPER_LEG,
)
from xrapp.spatial import quat

STRIDE_SECONDS, STANCE = 1.0, 0.6
X, Y, Z = np.eye(3)


def walk(seconds=3.3, rate=30.0, speed=0.9, name="walk"):
    """Return a straight walk along -Z. Its contacts are the true ones."""
    t = np.arange(round(seconds * rate) + 1) / rate
    hips = np.stack([0 * t, 0.895 + 0.005 * np.cos(4 * np.pi * t), -speed * t], axis=1)
    world, contacts = quat.identity(len(t), 22), np.zeros((len(t), 2), bool)
    world[:, 1:14] = quat.from_heading(0.08 * np.sin(2 * np.pi * t))[:, None]
    world[:, humanoid.HEAD] = quat.from_axis_angle(X, 0.05 * np.sin(4 * np.pi * t))
    thigh, shin = -DEFAULT_OFFSETS[[LOWER_LEG[0], FOOT[0]], 1]
    for side, sign in enumerate((-1, 1)):
        laps, phase = np.divmod(t / STRIDE_SECONDS + side / 2, 1)
        contacts[:, side] = phase <= STANCE
        swing = np.clip((phase - STANCE) / (1 - STANCE), 0, 1)
        ahead = speed * (laps - side / 2 + STANCE / 2 + swing**2 * (3 - 2 * swing) - t)
        drop = hips[:, 1] - 0.05 - 0.08 - 0.09 * np.sin(np.pi * swing) ** 2
        reach, lean = np.hypot(ahead, drop), np.arctan2(ahead, drop)
        for joint, near, far, way in ((UPPER_LEG, thigh, shin, 1), (LOWER_LEG, shin, thigh, -1)):
            bend = np.arccos(np.minimum((near**2 + reach**2 - far**2) / (2 * near * reach), 1))
            world[:, joint[side]] = quat.from_axis_angle(X, lean + way * bend)
        world[:, FOOT[side]] = world[:, TOES[side]] = quat.from_axis_angle(
            X, -0.3 * np.sin(np.pi * swing) ** 2
        )
        sway = -0.35 * np.cos(2 * np.pi * phase)
        hanging = quat.mul(quat.from_axis_angle(X, sway), quat.from_axis_angle(Z, -sign * 1.4))
        world[:, UPPER_ARM[side]] = hanging
        world[:, LOWER_ARM[side]] = quat.mul(hanging, quat.from_heading(sign * (0.6 + sway)))
        world[:, HAND[side]] = world[:, LOWER_ARM[side]]
    return Clip(name, rate, DEFAULT_OFFSETS, hips, world, contacts=contacts)


def _scheme(trunk, limbs, left, right):
    sided = [[form.format(name) for name in limbs.split(",")] for form in (left, right)]
    return [*trunk.split(","), *sided[0][:4], *sided[1][:4], *sided[0][4:], *sided[1][4:]]


_MOTIONBUILDER = _scheme(
    "Hips,Spine,Spine1,Spine2,Neck,Head",
    "Shoulder,Arm,ForeArm,Hand,UpLeg,Leg,Foot,ToeBase",
    "Left{}",
    "Right{}",
)
_BIPED = _scheme(
    "Pelvis,Spine,Spine1,Spine2,Neck,Head",
    "Clavicle,UpperArm,Forearm,Hand,Thigh,Calf,Foot,Toe0",
    "L {}",
    "R {}",
)
SCHEMES = {
    "motionbuilder": _MOTIONBUILDER,
    "mixamo": [f"mixamorig:{name}" for name in _MOTIONBUILDER],
    "prefixed": [f"Actor1_{name}" for name in _MOTIONBUILDER],
    "capitals": [name.upper() for name in _MOTIONBUILDER],
    "biped": [f"Bip01 {name}" for name in _BIPED],
    "daz": _scheme(
        "hip,abdomenLower,chestLower,chestUpper,neckLower,head",
        "Collar,ShldrBend,ForearmBend,Hand,ThighBend,Shin,Foot,Toe",
        "l{}",
        "r{}",
    ),
    "xsens": _scheme(
        "Hips,Chest,Chest2,Chest3,Neck,Head",
        "Collar,Shoulder,Elbow,Wrist,Hip,Knee,Ankle,Toe",
        "Left{}",
        "Right{}",
    ),
    "mvn": _scheme(
        "Pelvis,L5,T12,T8,Neck,Head",
        "Shoulder,UpperArm,ForeArm,Hand,UpperLeg,LowerLeg,Foot,Toe",
        "Left{}",
        "Right{}",
    ),
    "unreal": _scheme(
        "pelvis,spine_01,spine_02,spine_03,neck_01,head",
        "clavicle,upperarm,lowerarm,hand,thigh,calf,foot,ball",
        "{}_l",
        "{}_r",
    ),
    "rigify": _scheme(
        "DEF-spine,DEF-spine.001,DEF-spine.002,DEF-spine.003,DEF-spine.004,DEF-spine.006",
        "shoulder,upper_arm,forearm,hand,thigh,shin,foot,toe",
        "DEF-{}.L",
        "DEF-{}.R",
    ),
    "vrm": list(NAMES),
    "vroid": _scheme(
        "J_Bip_C_Hips,J_Bip_C_Spine,J_Bip_C_Chest,J_Bip_C_UpperChest,J_Bip_C_Neck,J_Bip_C_Head",
        "Shoulder,UpperArm,LowerArm,Hand,UpperLeg,LowerLeg,Foot,ToeBase",
        "J_Bip_L_{}",
        "J_Bip_R_{}",
    ),
    "acclaim": _scheme(
        "root,lowerback,upperback,thorax,lowerneck,head",
        "clavicle,humerus,radius,hand,femur,tibia,foot,toes",
        "l{}",
        "r{}",
    ),
    "smpl": _scheme(
        "pelvis,spine1,spine2,spine3,neck,head",
        "collar,shoulder,elbow,wrist,hip,knee,ankle,foot",
        "left_{}",
        "right_{}",
    ),
    "german": _scheme(
        "Hüfte,Rücken,Brust,Brust2,Hals,Kopf",
        "Schulter,Oberarm,Unterarm,Hand,Schenkel,Knie,Fuß,Zehen",
        "{}_links",
        "{}_rechts",
    ),
    "french": _scheme(
        "Bassin,Dos,Torse,Torse2,Cou,Tête",
        "Épaule,Bras,AvantBras,Main,Cuisse,Genou,Pied,Orteils",
        "{}G",
        "{}D",
    ),
    "japanese": _scheme(
        "センター,上半身,上半身2,上半身3,首,頭", "肩,腕,ひじ,手首,足,ひざ,足首,つま先", "左{}", "右{}"
    ),
    "numbered": [f"Bone{n * 7 % 22:03}" for n in range(22)],
}
RESTS = ("t-pose", "a-pose", "hanging", "bones along x", "scrambled")
UPS = {"+y": (0, 0, 0), "+z": (np.pi / 2, 0, 0), "-y": (0, 0, np.pi), "+x": (0, 0, -np.pi / 2)}
_TIPS = {
    humanoid.HEAD: (0, 0.18, 0),
    HAND[0]: (-0.16, 0, 0),
    HAND[1]: (0.16, 0, 0),
    TOES[0]: (0, 0, -0.06),
    TOES[1]: (0, 0, -0.06),
}


@dataclass(frozen=True)
class Rig:
    """How some other program would have written a clip."""

    scheme: str = "motionbuilder"
    unit: float = 0.01
    up: str = "+y"
    rest: str = "t-pose"
    rest_heading: float = np.pi
    order: str = "ZXY"
    without: tuple = ()
    """Humanoid names; `Toes` and `Shoulder` stand for both sides."""
    twist_bones: bool = False
    root_on_floor: bool = False
    floor: float = 0.0
    left_handed: bool = False
    right_first: bool = False

    @property
    def missing(self):
        return [
            joint
            for joint, name in enumerate(NAMES)
            if name.removeprefix("left").removeprefix("right") in self.without
        ]

    def limited(self, clip):
        """Return a clip in which the joints that this rig lacks do not bend."""
        local = kinematics.local_rotations(PARENTS, clip.rotations)
        local[:, self.missing] = quat.IDENTITY
        return replace(clip, rotations=kinematics.world_rotations(PARENTS, local))

    def text(self, clip):
        """Return a BVH file of a `limited` clip."""
        up = quat.from_rotvec(UPS[self.up])
        rest = quat.mul(quat.mul(up, quat.from_heading(self.rest_heading)), self._rest_rotations(clip))
        world = quat.mul(quat.mul(up, clip.rotations), quat.inverse(rest))
        flip = np.array([-1, 1, 1]) if self.left_handed else np.ones(3)
        points, names = humanoid.rest_positions(clip.offsets), SCHEMES[self.scheme]
        lines, columns = [], []

        def offset(vector, holder):
            turned = quat.rotate(rest[holder], vector) * flip / self.unit
            return "OFFSET {:.9g} {:.9g} {:.9g}".format(*turned)

        def begin(name, place, turn, above, positions=None):
            channels = "".join(f" {axis}rotation" for axis in self.order)
            channels = f"3{channels}" if positions is None else f"6 Xposition Yposition Zposition{channels}"
            lines.extend([f"{'JOINT' if lines else 'ROOT'} {name}", "{", place, f"CHANNELS {channels}"])
            if positions is not None:
                columns.append(quat.rotate(up, positions) * flip / self.unit)
            local = quat.mul(quat.inverse(above), turn) * (*(flip * flip[0]), 1)
            columns.append(Rotation.from_quat(local).as_euler(self.order, degrees=True))

        def descend(joint, holder, start, above):
            children = np.flatnonzero(joint == PARENTS)[:: -1 if self.right_first else 1]
            if joint in _TIPS:
                lines.extend(["End Site", "{", offset(points[joint] + _TIPS[joint] - start, holder), "}"])
            for child in children:
                if child in self.missing:
                    descend(child, holder, start, above)
                    continue
                split = self.twist_bones and child in (*LOWER_ARM, *HAND, *LOWER_LEG)
                bone = (points[child] - start) / (1 + split)
                if split:
                    named = self.scheme not in ("numbered", "french", "german")
                    begin(names[joint] + ("Twist" if named else "2"), offset(bone, holder), above, above)
                begin(names[child], offset(bone, holder), world[:, child], above)
                descend(child, child, points[child], world[:, child])
                lines.extend("}" * (1 + split))

        hips, still = clip.hips + (0, self.floor, 0), quat.identity(len(clip))
        if self.root_on_floor:
            begin("Reference", "OFFSET 0 0 0", still, still, hips * (1, 0, 1))
            hips = hips * (0, 1, 0)
        begin(names[0], "OFFSET 0 0 0", world[:, 0], still, hips)
        descend(0, 0, points[0], world[:, 0])
        lines.extend("}" * (1 + self.root_on_floor))
        rows = (" ".join(f"{value:.9g}" for value in row) for row in np.hstack(columns))
        return "\n".join(
            [
                "HIERARCHY",
                *lines,
                "MOTION",
                f"Frames: {len(clip)}",
                f"Frame Time: {1 / clip.rate:.6f}",
                *rows,
                "",
            ]
        )

    def write(self, path, clip):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text(self.limited(clip)), encoding="utf-8")
        return path

    def _rest_rotations(self, clip):
        """Return the humanoid's world rotations in the pose that has no rotations in the file."""
        turns = quat.identity(22)
        if self.rest == "scrambled":
            return Rotation.random(22, np.random.default_rng(1)).as_quat()
        if self.rest == "bones along x":
            bones = [_TIPS.get(joint, clip.offsets[min(joint + 1, 21)]) for joint in range(22)]
            return quat.between(np.array(bones, float), X)
        for side, sign in enumerate((1, -1)):
            lowered = {"t-pose": 0, "a-pose": 0.8, "hanging": np.pi / 2}[self.rest]
            turns[UPPER_ARM[side] : HAND[side] + 1] = quat.from_axis_angle(Z, sign * lowered)
        return turns
