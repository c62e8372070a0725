"""Pictures of the truth beside what a model made of the radar."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from ...core.body.model import BodyModel
from ...core.body.person import Person
from ...core.files import replacing
from ...io.recordings.scenes import Scene
from ...views.palette import strongest
from ...views.panels import Camera, draw_bones, draw_mesh, draw_people, draw_points, panel, side_by_side
from .evaluation import Witness
from .tally import Report, people_in
from .truth import Truth

_MOST = 40


def comparison(scene: Scene, frame: int, people: list[Person], body: BodyModel) -> Image.Image:
    """One frame's points, labels and reported people."""
    truth, tags = Truth.of(scene), scene.tags
    pelvises = truth.joints[:, frame, 0]
    camera = Camera(pelvises.mean(0) if len(pelvises) else np.array([3.0, 0, 0]))
    which = ", ".join(f"{name} {tags[name]}" for name in ("subject", "action") if name in tags)
    left, radar = panel(camera, f"radar ({tags['origin']})\n{which}")
    middle, labels = panel(camera, "truth")
    right, reported = panel(camera, "prediction" if people else "prediction: nobody")
    draw_points(radar, camera, strongest(scene.frame_points(frame)), scene.mount)
    for person in np.argsort(-pelvises[:, 0]):
        if tags.get("body") == body.kind.name:
            template = body.template(truth.gender[person])
            skin, at = template.light_skin, (person, frame)
            vertices = template.vertices(truth.rel_rotmats[at], truth.betas[at], pelvises[person], skin)
            draw_mesh(labels, camera, vertices[skin.faces], np.full(3, 0.85))
        else:
            draw_bones(labels, camera, truth.joints[person, frame], scene.labels.joint_weights > 0)
    draw_people(reported, camera, people, scene.mount)
    return side_by_side(left, middle, right)


def picturing(body: BodyModel, folder: Path, scenes: int) -> Witness:
    """Draws the middle frame of up to 40 evenly spread ones of so many scenes, good or bad."""

    def draw(number: int, scene: Scene, reports: Sequence[Report]) -> None:
        if not number % -(-scenes // _MOST):
            frame = len(scene) // 2
            with replacing(folder / f"{number:05}.png") as path:
                comparison(scene, frame, people_in(reports[frame]), body).save(path)

    return draw
