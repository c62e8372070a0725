import numpy as np

from radar_mesh_ros.core.body.rotations import to_matrix, to_rotvec
from radar_mesh_ros.perception.outputs import Estimate
from radar_mesh_ros.perception.smoothing import MEMORY, smooth


def smoothed(angles, places, speed):
    memory, results = np.zeros(1, MEMORY), []
    for index, (angle, x) in enumerate(zip(angles, places, strict=True)):
        rotmats = to_matrix(np.tile(np.float32([0, angle, 0]), (22, 1)))
        fields = (rotmats, [x, 0, 1], np.zeros(10), np.zeros(1), [speed, 0, 0], np.zeros(22))
        estimate = Estimate(*(np.float32([field]) for field in fields))
        result = smooth(estimate, memory, np.float32([[1 / 12 if index else 0]]))
        results.append((to_rotvec(result.rel_rotmats)[0, 5, 1], result.pelvis[0, 0]))
    return np.transpose(results)


def test_noise_is_damped():
    noise = np.random.default_rng(0).normal(0, 0.03, (2, 300))
    assert (np.diff(smoothed(*noise, 0)).std(1) < 0.88 * np.diff(noise).std(1)).all()


def test_a_walker_is_not_trailed_and_a_sudden_reach_is_followed_at_once():
    places, angles = np.arange(30) * 1.5 / 12, np.repeat([0, 1.0], 15)
    np.testing.assert_allclose(smoothed(angles, places, 1.5), [angles, places], atol=1e-5)
