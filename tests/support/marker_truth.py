"""Real trials of many labs, and their flexion angles from plain geometry, with no model and no fit."""

import numpy as np

from xrapp.fit.files import FitOptions, find_people
from xrapp.formats.markers.files import read_trial

# For each side, with * for its letter: the pelvis's front and back, knee, ankle, shoulder, elbow, wrist.
# A + takes the middle of two markers, and a - stands for a part that the set lacks.
_PLUG_IN_GAIT = "*ASI *PSI *KNE *ANK *SHO *ELB *WRA+*WRB"
_CMU = "*FWT *BWT *KNE *ANK *SHO *ELB *WRA+*WRB"
_HAYES = "*ASI VSAC *KNE *ANK *SHO *ELB *WRI"
TRIALS = {
    "body/cmu_02_01_walk.c3d": _CMU,
    "body/cmu_16_57_run_stop.c3d": _CMU,
    "body/pig_a_movement.c3d": _PLUG_IN_GAIT,
    "body/pig_d_stoop_lift.c3d": _PLUG_IN_GAIT,
    "formats/c3dorg_cortex7.c3d": _HAYES,
    "formats/c3dorg_mac_mips_duplicate_labels.c3d": "*HIP VSAC *KNE+*KNE_2 *ANK+*ANK_2 *SHO *ELB *WRI",
    "formats/c3dorg_metres_motionmonitor.c3d": "*ASI *PSI *LFC *LMA - - -",
    "formats/cortex.trc": "*.ASIS *.PSIS *.Knee+*.Knee.Medial *.Ankle+*.Ankle.Medial - - -",
    "formats/nexus2_two_subjects.c3d": "- - - - ACRO_tip EPICl+EPICm STYLr+STYLu",
    "formats/qualisys_running.c3d": "*ASIS *BackAsis *KneeLat *AnkleLat "
    "*Acromium *ElbowLat *WristLat+*WristMed",
    "formats/script_metres_wrong_count.trc": "*ASIS *PSIS *LFE+*MFE *LM+*SPH *A *LHE+*MHE *US+*RS",
    "gait-task/motion_capture_walk.trc": "*.ASIS *.PSIS *.Knee *.Ankle *.Shoulder *.Elbow *.Wrist",
    "labs/Gait.c3d": _HAYES,
    "labs/PiG_Motion3_FF.c3d": _PLUG_IN_GAIT,
    "labs/PlugInC3D.c3d": "*ASI SACR *KNE *ANK - - -",
    "labs/SprintMotion.trc": "- - - - *.HeadHum *.Epi.Med+*.Epi.Lat *.Wrist.Uln+*.Wrist.Rad",
    "labs/sample21.c3d": "*ASI SACR *KNE+*KNE_2 *ANK+*ANK_2 - - -",
    "labs/shd01.c3d": _PLUG_IN_GAIT,
    "labs/step_width.trc": "*IAS *IPS *FLE+*FME *FAL+*TAM - - -",
    "labs/type1.c3d": "*ASI SACR *KNE1 *MALL - - -",
    "labs/walking1.trc": "*.ASIS *.PSIS *_knee *_ankle "
    "*_Shoulder *_elbow_lat+*_elbow_med *_wrist_radius+*_wrist_ulna",
    "shoulder/qualisys_left_shoulder_flex_ext.c3d": "*_IAS *_IPS *_FLE+*_FME *_FAL+*_TAM "
    "*AC *_HLE+*_HME *_RSP+*_USP",
}
FRAMES = 60
_WORDS = {
    "seventh cervical vertebra": "C7",
    "jugular notch": "sternum top",
    "xiphoid process": "sternum low",
    "acromioclavicular joint": "acromion",
    "lateral humeral epicondyle": "elbow out",
    "medial humeral epicondyle": "elbow in",
    "anterior superior iliac spine": "hip front",
    "posterior superior iliac spine": "hip back",
    "lateral femoral epicondyle": "knee out",
    "medial femoral epicondyle": "knee in",
}


def read_person(path):
    """Return at most four seconds of the trial's one person, where it is well seen, in at most `FRAMES`."""
    trial = read_trial(path)
    trial = trial.subject(find_people(trial, FitOptions())[0])
    counts = np.isfinite(trial.positions[..., 0]).sum(axis=1)
    seen = np.flatnonzero(counts >= 0.7 * counts.max())
    start = max(seen[0], round((seen[0] + seen[-1]) / 2 - 2 * trial.rate))
    stop = min(seen[-1] + 1, start + round(4 * trial.rate))
    step = -((start - stop) // FRAMES)
    rows = slice(start, stop, step)
    outputs = {name: values[rows] for name, values in trial.outputs.items()}
    return type(trial)(trial.name, trial.rate / step, trial.names, trial.positions[rows], outputs=outputs)


def true_angles(name, trial):
    """Return the flexion (T,) of each hip, knee and elbow, in degrees. Vicon's own angles come first."""
    paths = {label.upper(): path for label, path in zip(trial.names, trial.positions.swapaxes(0, 1))}
    missing = np.full((len(trial), 3), np.nan)

    def places(letter):
        parts = TRIALS[name].upper().replace("*", letter).split()
        return [np.mean([paths.get(each, missing) for each in part.split("+")], axis=0) for part in parts]

    left, right = places("L"), places("R")
    width = np.nanmedian(_length(right[0] - left[0])) if np.isfinite(right[0] - left[0]).any() else np.nan
    middle, across = (left[0] + right[0]) / 2, _unit(right[0] - left[0])
    up = _unit(np.cross(across, middle - (left[1] + right[1]) / 2))
    ahead, angles = np.cross(up, across), {}
    for side, sign, (_, _, knee, ankle, shoulder, elbow, wrist) in (("left", -1, left), ("right", 1, right)):
        hip = middle + width * (0.36 * sign * across - 0.19 * ahead - 0.30 * up)  # Bell and others, 1990.
        thigh, shank = (np.arctan2(_dot(bone, ahead), -_dot(bone, up)) for bone in (knee - hip, ankle - knee))
        angles[f"{side}_hip_flexion"], angles[f"{side}_knee_flexion"] = np.degrees([thigh, thigh - shank])
        if "*" in TRIALS[name] or side == "right":
            upper, lower = _unit(elbow - shoulder + (0, 0.04, 0)), _unit(wrist - elbow)
            angles[f"{side}_elbow_flexion"] = np.degrees(np.arccos(_dot(upper, lower)))
        for joint in ("Hip", "Knee"):
            for key in (f"{side[0].upper()}{joint}Angles{end}" for end in ("", "V")):
                if key in trial.outputs:
                    angles[f"{side}_{joint.lower()}_flexion"] = trial.outputs[key][:, 0]
    return {name: values for name, values in angles.items() if np.isfinite(values).sum() > 5}


def disagreements(angles, truth):
    """Return the RMS and the correlation of the angles that are over 10 degrees off or follow below 0.95.

    A joint that moves by less than 5 degrees has no correlation to speak of. An empty angle is not wrong.
    """
    wrong = {}
    for name, true in truth.items():
        both = np.isfinite(angles[name] + true)
        if both.sum() > 5:
            rms = np.sqrt(np.mean((angles[name] - true)[both] ** 2))
            follows = np.corrcoef(angles[name][both], true[both])[0, 1] if true[both].std() > 5 else 1.0
            if rms > 10 or not follows >= 0.95:
                wrong[name] = (round(float(rms), 1), round(float(follows), 2))
    return wrong


def renamed(sites, random):
    """Return labels for markers at `sites` in a made-up convention of everyday words."""
    joiner, case = random.choice(["", "_", ".", " "]), random.choice([str.upper, str.title, str.title])
    letters, side_first, side_letters = (
        random.choice([4, 5, 20]),
        random.random() < 0.6,
        random.choice([1, 5]),
    )
    names = []
    for site in sites:
        side, _, rest = (
            site.words.partition(" ") if site and site.side else ("", "", site.words if site else "extra")
        )
        words = [word[:letters] for word in _WORDS.get(rest, rest).split() if word not in ("of", "the")]
        words = [side[:side_letters], *words] if side_first else [*words, side[:side_letters]]
        name = joiner.join(map(case, filter(None, words)))
        names.append(name + (str(len(names)) if name in names else ""))
    return names


def _dot(first, second):
    return (first * second).sum(axis=1)


def _length(vectors):
    return np.linalg.norm(vectors, axis=1)


def _unit(vectors):
    return vectors / _length(vectors)[:, None]
