"""Simulate the built-in scene: `python -m tools.make_demo`."""

import numpy as np

from radar_mesh_ros.core.body.model import load_body
from radar_mesh_ros.io.recordings.opening import BUILTIN_SCENE
from radar_mesh_ros.io.recordings.scenes import save_scene
from radar_mesh_ros.lab.simulation.staging import Stage
from radar_mesh_ros.lab.simulation.suites import builtin_scene

if __name__ == "__main__":
    scene = builtin_scene(Stage("tensor", load_body()))
    # Steps of 4% in intensity compress to a third of the size.
    scene.points[:, 3] = 2 ** (np.round(np.log2(scene.points[:, 3]) * 16) / 16)
    save_scene(scene, BUILTIN_SCENE, compress=True)
