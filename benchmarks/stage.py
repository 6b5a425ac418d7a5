"""Labelling, recovery, alignment and their cost, on real captures: `python benchmarks/stage.py [SEEDS]`."""

import sys
import time
from pathlib import Path

import numpy as np

from xrapp.fit.fitting import observed_markers, prepare_model
from xrapp.fit.labelling.labeller import Labeller
from xrapp.fit.model import Model
from xrapp.fit.model_file import model_to_data
from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.formats.markers.files import read_trial
from xrapp.rig.humanoid import HEAD, HIPS
from xrapp.spatial.types import Floats
from xrapp.stage.hand_eye import HeadPath, solve_alignment
from xrapp.stage.subject import Subject
from xrapp.tracking.markers import MarkerFrame

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
sys.path.insert(0, str(ROOT / "tests" / "support"))

import stages  # noqa: E402

LATE_SECONDS = 0.033
"""How long after its question a search's answer is used, as in a run with a window."""


def live_labeller(model: Model, rate: float, asks: bool) -> tuple[Labeller, stages.LateAnswers]:
    labeller = Labeller(model, asks=asks)
    return labeller, stages.LateAnswers(labeller, round(LATE_SECONDS * rate))


def frame_costs(model: Model, markers: Floats, rate: float, asks: bool) -> Floats:
    """Return the milliseconds of this thread's time that labelling and fitting each frame takes."""
    subject, costs = Subject("", model_to_data(model), asks=asks), []
    answers = stages.LateAnswers(subject.labeller, round(LATE_SECONDS * rate))
    for points in stages.scramble(markers, rate, 0).points:
        frame = MarkerFrame(0.0, unlabelled=points[np.isfinite(points[:, 0])])
        start = time.thread_time()
        subject.step(1 / rate, frame)
        costs.append(time.thread_time() - start)
        answers.after_step()
    return np.array(costs) * 1e3


def recoveries(model: Model, markers: Floats, rate: float, asks: bool) -> list[float]:
    """Black out for 1 s before upright poses. Return the waits for a right frame and 0.25 s at 99 %."""
    (labeller, answers), second, found = live_labeller(model, rate, asks), round(rate), []
    fresh = labeller.snapshot()
    for back in range(second + 10, len(markers) - second + 1, second // 2):
        labeller.solver.find_pose(markers[back])
        trunk = labeller.solver.positions[HEAD] - labeller.solver.positions[HIPS]
        if trunk[1] < 0.85 * np.linalg.norm(trunk):
            continue
        labeller.restore(fresh)
        answers.due = None
        scrambled = stages.scramble(markers[back - second - 10 : back + second], rate, back)
        dark = slice(10, 10 + second)
        scrambled.points[dark][scrambled.truth[dark] >= 0] = np.nan
        labels, truth = stages.follow(labeller, scrambled, rate, answers)[-second:], scrambled.truth[-second:]
        good = [(labels[k] == truth[k])[truth[k] >= 0].all() for k in range(second)]
        spans = (slice(k, k + second // 4) for k in range(second))
        right = [good[s.start] and stages.share_right(labels[s], truth[s]) >= 0.99 for s in spans]
        found.append(right.index(True) / rate if any(right) else np.inf)
    return found


def labelling(seeds: int, asks: bool) -> None:
    print("With a window: answers come late" if asks else "Headless: each search is waited for")
    print("trial               right: mean, worst  ghosts named  recovery: n, median, worst  ms: median, max")
    for path in sorted((DATA / "markers" / "body").glob("cmu_*.c3d")):
        trial = read_trial(path)
        trial = trial.subject(trial.subjects[0])
        model = prepare_model(trial)
        markers, right, ghosts = observed_markers(model, trial), [], []
        for seed in range(seeds):
            scrambled = stages.scramble(markers, trial.rate, seed, near=seed % 2)
            labeller, answers = live_labeller(model, trial.rate, asks)
            labels = stages.follow(labeller, scrambled, trial.rate, answers)
            right.append(stages.share_right(labels, scrambled.truth))
            ghosts.append(np.count_nonzero(labels[scrambled.truth < 0] >= 0) / (3 * len(labels)))
        waits, costs = (measure(model, markers, trial.rate, asks) for measure in (recoveries, frame_costs))
        print(
            f"{path.stem:<24}{np.mean(right):8.2%}{min(right):9.2%}{np.mean(ghosts):12.1%}"
            f"{len(waits):14}{np.median(waits):7.2f} s{max(waits):6.2f} s"
            f"{np.median(costs):11.2f}{costs.max():7.1f}",
            flush=True,
        )


def alignment(seeds: int) -> None:
    frames = read_capture(DATA / "hands" / "quest3_capture.json")
    times, heads = np.array([f.time for f in frames]), np.array([np.concatenate(f.head) for f in frames])
    print("\nhead path   worst: mm at the head, mm at the stage's origin, degrees, ms   accepted")
    for first, last in ((0, 20), (0, 10), (10, 15), (0, 3)):
        part, errors, accepted = (times >= first) & (times < last), [], 0
        for seed in range(seeds):
            random = np.random.default_rng(seed)
            stage, delay = stages.hidden_stage(random, level=seed % 2), random.uniform(0, 0.08)
            seen = stages.seen_by_stage(times[part], heads[part], stage, delay, random)
            estimate = solve_alignment(HeadPath(times[part], heads[part]), *seen, stages.HEAD_MARKERS)
            assert estimate is not None
            points = map(tuple, seen[1][::20, 0])
            near = max(
                np.linalg.norm(np.subtract(estimate.alignment.stage.apply(p), stage.apply(p))) for p in points
            )
            errors.append([near * 1e3, *stages.alignment_errors(estimate.alignment, stage, delay)])
            accepted += not estimate.advice
        worst = "".join(f"{each:14.2f}" for each in np.max(errors, axis=0))
        print(f"{first:2} to {last:2} s   {worst}{accepted:10} of {seeds}")


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 4
    labelling(count, asks=False)
    labelling(count, asks=True)
    alignment(5 * count)
