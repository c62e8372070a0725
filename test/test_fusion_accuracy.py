"""`Fusion` behind the shipped model, on two simulated radars and on three real ones."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from radar_mesh_ros import Fusion, Pipeline
from radar_mesh_ros.core.pose import Mount, Pose
from radar_mesh_ros.io.recordings.clips import load_clip
from radar_mesh_ros.lab.simulation.performer import Performer
from radar_mesh_ros.lab.simulation.scenario import Scenario


def fused(stamps, frames, poses):
    """For each stamp: every radar's people in the world, and then the fused ones."""
    pipelines, fusion = [Pipeline("ti") for _ in poses], Fusion()
    for stamp, *clouds in zip(stamps, *frames, strict=True):
        views = []
        for name, (pipeline, points, pose) in enumerate(zip(pipelines, clouds, poses, strict=True)):
            people = pipeline.step(points, stamp, pose.matrix)
            everyone = fusion.step(str(name), people, pose.matrix, stamp)
            views.append([person.transformed(pose) for person in people])
        yield [*views, everyone]


def test_two_simulated_radars_beat_the_better_one_and_have_the_right_people():
    rng, poses = np.random.default_rng(0), [Pose(Mount(1.5, 0.15)), Pose(Mount(2.2, 0.4), 3.5, -3.2, 1.7)]
    people = [Performer((3, y), math.pi, rng).wander(15, (2, y - 0.5), (4.5, y + 0.5)) for y in (-1, 1)]
    room = Scenario(people, seconds=15)
    scenes = [room.record("points", pose, seed).scene for seed, pose in enumerate(poses)]
    truths = poses[0].to_world(scenes[0].labels.joints).swapaxes(0, 1)
    frames = [[frame.points for frame in scene.frames()] for scene in scenes]
    errors, right, ids = [[], [], []], [], set()
    for views, truth in list(zip(fused(scenes[0].stamps, frames, poses), truths, strict=True))[15:]:
        for own, view in zip(errors, views, strict=True):
            own += [
                min(np.linalg.norm(each.joints - joints, axis=1).mean() for each in view) for joints in truth
            ]
        distances = cdist(truth[:, 0], [each.joints[0] for each in views[-1]])
        right.append(distances.shape == (2, 2) and distances.min(1).max() < 0.5)
        ids |= {views[-1][nearest].id for nearest in distances.argmin(1)}
    first, second, both = map(np.mean, errors)
    assert both < min(first, second)
    assert np.mean(right) >= 0.97
    assert len(ids) == 2


def test_three_real_radars_make_one_person_of_one_walker(data):
    clips = [load_clip(path) for path in sorted((data / "clips" / "bristol").glob("two_Apr-13_*.npz"))]
    alone = 150  # The second person comes later.
    poses = [Pose(clip.mount, *clip.about["place"]) for clip in clips]
    results = list(fused(clips[0].stamps[:alone], [clip.frames[:alone] for clip in clips], poses))[30:]
    assert np.mean([sum(map(len, views[:3])) for views in results]) > 2
    assert {person.id for views in results for person in views[3]} == {1}
