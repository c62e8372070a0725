"""Draw simulated tensors as M4Human's site draws real ones: `python -m tools.draw_tensors DATASET`.

Each view is the mean of the non-zero voxels along the third axis, coloured from its 5th to its 99.5th
percentile.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from radar_mesh_ros.core.arrays import Floats
from radar_mesh_ros.core.grid import Grid
from radar_mesh_ros.io.recordings.scenes import Scene, load_scene
from radar_mesh_ros.views.palette import heat

SIZE = 170


def view(tensor: Floats, axis: int) -> Image.Image:
    """From above (axis 2) or from the sensor (axis 0), with the sensor's right on the right."""
    mean = tensor.sum(axis) / np.maximum((tensor > 0).sum(axis), 1)
    low, high = np.percentile(mean[mean > 0], [5, 99.5])
    picture = heat(((mean if axis else mean.T)[::-1, ::-1] - low) / (high - low))
    return ImageOps.expand(
        Image.fromarray(picture).resize((SIZE, SIZE), Image.Resampling.NEAREST), 2, "white"
    )


def pair(scene: Scene, frame: int) -> Floats:
    """One frame from above and from the front, side by side."""
    grid, points = Grid(), scene.frame_points(frame)
    tensor = np.zeros(grid.shape, np.float32)
    tensor[tuple(grid.nearest(scene.mount.to_floor(points[:, :3]).T))] = points[:, 3]
    return np.hstack([np.asarray(view(tensor, axis)) for axis in (2, 0)])


if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1], "validate").glob("single*.npz"))
    scenes = [load_scene(path) for path in paths[::7][:9]]
    pairs = [pair(scene, len(scene) // 2) for scene in scenes]
    pairs += [pair(scenes[0], len(scenes[0]) // 2 + step) for step in (1, 2, 3)]
    rows = [np.hstack(pairs[start : start + 3]) for start in range(0, len(pairs), 3)]
    Image.fromarray(np.vstack(rows)).save(Path(__file__).parents[1] / "docs" / "tensors.png", optimize=True)
