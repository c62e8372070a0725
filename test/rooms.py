"""Simulated scenes of scripted motion, which need no motion capture."""

import numpy as np
import pytest

from radar_mesh_ros.core.body.model import load_body
from radar_mesh_ros.lab.simulation.scripted import improvise
from radar_mesh_ros.lab.simulation.settings import BENCHMARK, draw


def record(motions, seconds, seed=0, radar="tensor", clutter=0, **settings):
    pytest.importorskip("torch")
    from radar_mesh_ros.lab.simulation.staging import Stage

    rng = np.random.default_rng(seed)
    drawn = draw(BENCHMARK | {name: (value, value) for name, value in settings.items()}, rng)
    stamps = np.arange(round(seconds * drawn.rate)) / drawn.rate
    stage = Stage(radar, load_body())
    actors = [stage.cast(motion.at(stamps), rng) for motion in motions]
    return stage.record(actors, stamps, drawn, clutter, rng, {"kind": "single"})


def gesturing(spots, seconds, seed=0, **options):
    rng = np.random.default_rng(seed)
    motions = [improvise(seconds, rng).placed(0, np.array(spot), np.pi) for spot in spots]
    return record(motions, seconds, seed, **options)
