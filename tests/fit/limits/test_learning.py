import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shoulders import RATE, arm_trial, random_rotations, sweep

from xrapp.errors import XrappError, XrappWarning
from xrapp.fit.limits.angles import learn_box, learn_cone
from xrapp.fit.limits.ball import RotationBall
from xrapp.fit.limits.cloud import find_outliers
from xrapp.fit.limits.held_out import folds_of, hold_out
from xrapp.fit.limits.learning import choose_joints, learn_limits
from xrapp.fit.limits.samples import Samples
from xrapp.fit.limits.surface import learn_surface
from xrapp.rig.limits.joints import SHOULDERS
from xrapp.rig.limits.kinds import Cone
from xrapp.rig.limits.limit import even_rotations, mirror
from xrapp.spatial import quat

pytestmark = pytest.mark.filterwarnings("ignore:.*covers only")
PROBES = even_rotations(200_000)


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def samples_of(trial):
    samples = Samples(SHOULDERS)
    samples.add_trial(trial)
    return samples


def horseshoe(q):
    """It lies half a turn from the identity, where a careless chart would cut it in two."""
    x, y, z = quat.to_rotvec(quat.mul((0.6, 0.8, 0, 0), q)).T
    return (np.hypot(np.hypot(x, y) - 0.8, z) < 0.35) & (x < 0.55)


@pytest.fixture(scope="module")
def learned_horseshoe():
    drawn = random_rotations(400_000)
    return drawn[horseshoe(drawn)], learn_surface(drawn[horseshoe(drawn)])


def test_surface_recovers_a_set_that_is_not_convex(learned_horseshoe):
    samples, surface = learned_horseshoe
    assert surface.contains(samples).mean() >= 0.99
    assert overlap(surface.contains(PROBES), horseshoe(PROBES)) >= 0.9


def test_marching_cubes_lie_on_the_surface_and_face_outwards(learned_horseshoe):
    samples, surface = learned_horseshoe
    ball = RotationBall(surface, samples)
    skin = ball.skin()
    assert np.abs(surface.distance(ball.rotations(skin.vertices))).max() < 0.02
    assert surface.contains(ball.rotations(skin.vertices + 0.02 * skin.normals)).mean() < 0.01


@pytest.mark.parametrize("learn", [learn_box, learn_cone, learn_surface])
def test_signs_of_the_samples_do_not_matter(learn):
    samples = sweep(10)
    flipped = samples * np.random.default_rng(0).choice([-1, 1], (len(samples), 1))
    assert overlap(learn(samples).contains(PROBES), learn(flipped).contains(PROBES)) > 0.995


@pytest.mark.parametrize("learn", [learn_box, learn_cone, learn_surface])
@pytest.mark.parametrize("shape", ["one pose", "a hinge", "everything"])
def test_degenerate_clouds_are_held(learn, shape):
    hinge = quat.from_axis_angle((0, 0, 1), np.linspace(-3, 3, 300))
    samples = {"one pose": quat.identity(300), "a hinge": hinge, "everything": random_rotations(1000)}[shape]
    limit = learn(samples)
    assert limit.contains(samples).mean() >= 0.99
    assert limit.contains(limit.project(random_rotations(100, 1))).all()
    assert shape == "everything" or limit.volume(20_000) < 0.1


def test_box_finds_the_order_and_ranges_that_made_the_samples():
    low, high = np.array([2.5, -0.4, -0.2]), np.array([4.0, 1.0, 0.9])
    box = learn_box(
        Rotation.from_euler("YZX", np.random.default_rng(0).uniform(low, high, (3000, 3))).as_quat()
    )
    assert box.order == "YZX"
    assert box.high - box.low == pytest.approx(high - low, abs=0.01)


def test_cone_finds_the_cone_that_made_the_samples():
    axes = quat.mul(quat.between((1, 0, 0), (0, -1, 0)), quat.from_rotvec((0.5, 0, 0)))
    true = Cone(random_rotations(1)[0], axes, np.array([1.2, 0.6]), np.array([-0.5, 1.0])).contains(PROBES)
    assert overlap(learn_cone(PROBES[true], (0.0, -1.0, 0.0)).contains(PROBES), true) > 0.95


def test_glitches_are_outliers_and_fast_motion_is_not():
    flick = quat.mul(quat.from_axis_angle((1, 0, 0), np.arange(12) * 0.2), sweep(30)[-1])
    glitch = quat.mul(quat.from_rotvec((0, 3, 0)), sweep(30)[:4])
    assert np.flatnonzero(find_outliers(np.vstack([glitch, sweep(30), flick]))).tolist() == [0, 1, 2, 3]


def test_held_out_stretches_are_whole_and_unseen():
    times, seen = np.arange(1200) / RATE, []
    folds = folds_of(times)
    assert (folds.reshape(10, 120) == np.arange(10)[:, None] % 5).all()
    held = hold_out(lambda part: seen.append(len(part)) or learn_box(part), sweep(20), folds)
    grown = [limit.grown(held.margin).contains(sweep(20)[folds == k]) for k, limit in enumerate(held.limits)]
    assert seen == [960] * 5
    assert np.concatenate(grown).mean() == pytest.approx(0.95, abs=0.01)


def test_pooling_gives_each_arm_what_only_the_other_did():
    trial = arm_trial(sweep(8))
    trial.positions[:, 4:8] = arm_trial(sweep(8, 0.1)).positions[:, 4:8]
    for pool, share in ((True, 1.0), (False, 0.0)):
        left, right = (learn_limits(samples_of(trial), "cone", pool, 0.05).limits[j].limit for j in SHOULDERS)
        assert left.contains(mirror(sweep(8))).mean() == pytest.approx(share, abs=0.1)
        assert right.contains(sweep(8)).mean() > 0.95


def test_too_few_samples_are_refused_even_where_two_arms_would_add_up():
    with pytest.raises(XrappError, match=r"199 usable samples, and 200 are needed\. Capture a minute"):
        learn_limits(samples_of(arm_trial(sweep(199 / RATE))))


def test_straight_arm_is_refused():
    with pytest.raises(XrappError, match=r"arm is straight.*elbow bent"):
        learn_limits(samples_of(arm_trial(sweep(10), bend=0.2)))


def test_markers_that_are_mostly_hidden_are_refused():
    trial = arm_trial(sweep(10))
    trial.positions[50:, [5, 9]] = np.nan
    with pytest.raises(XrappError, match=r"In 550 frames a marker that it needs is missing.*in view"):
        learn_limits(samples_of(trial))


def test_narrow_range_only_gets_a_warning():
    with pytest.warns(XrappWarning, match=r"covers only \d% of a normal range"):
        assert set(learn_limits(samples_of(arm_trial(sweep(5, 0.2)))).limits) == set(SHOULDERS)


def test_joints_are_chosen_by_group_or_name():
    assert choose_joints("Hip, neck,leftFoot") == ["leftUpperLeg", "rightUpperLeg", "head", "leftFoot"]
    with pytest.raises(XrappError, match="Did you mean 'shoulders'"):
        choose_joints("sholders")
