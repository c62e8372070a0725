"""Both stages, without ROS."""

from collections.abc import Sequence
from pathlib import Path

from numpy.typing import ArrayLike

from ..core.body.person import Person
from ..core.errors import SettingError
from ..core.pose import Mount, Pose
from .exits import Exit
from .extractor import Extractor
from .model import Model
from .monitors.mounting import MountingEstimate
from .recoverer import Recoverer
from .runtime import Runtime


class Pipeline:
    """Radar frames in, people out. Use one for each radar.

    Args:
        model: `vayyar`, `ti`, or the path of a model folder.
        mount_height: The antenna's height above the floor [m]. Without it, every step needs a pose.
        mount_pitch: How far the boresight points below the horizontal [rad].
        mount_roll: The turn about the boresight, raising the sensor's left side [rad].
        exits: Circles on the floor that people leave by, such as doors: x, y and radius [m, world].
        threads: For ONNX Runtime.
        provider: ONNX Runtime's execution provider, such as `cuda` or `tensorrt`.
        body_model: Your SMPL-X `.npz` file or folder, to have the parameters in its shape space.
        smoothing: False reports each frame as the network gives it, as a comparison of networks needs.
    """

    def __init__(
        self,
        model: str | Path,
        mount_height: float | None = None,
        mount_pitch: float = 0.0,
        mount_roll: float = 0.0,
        *,
        exits: ArrayLike | Sequence[Exit] = (),
        threads: int = 1,
        body_model: str | Path | None = None,
        provider: str = "cpu",
        smoothing: bool = True,
    ) -> None:
        if mount_height is None and (mount_pitch or mount_roll):
            raise SettingError(
                "mount_pitch and mount_roll need mount_height, the antenna's height above the floor in "
                "metres. Or give none of them, and a pose with every step."
            )
        self.mount = None if mount_height is None else Mount(mount_height, mount_pitch, mount_roll)
        self.model = Model(model)
        runtime = Runtime(threads, provider)
        self._extractor = Extractor(self.model, runtime, exits)
        self._recoverer = Recoverer(self.model, body_model, runtime, smoothing)

    @property
    def mount(self) -> Mount | None:
        """The constant mounting, which serves every step that has no pose."""
        return self._constant_pose.mount if self._constant_pose else None

    @mount.setter
    def mount(self, mount: Mount | None) -> None:
        self._constant_pose = Pose(mount) if mount else None

    def step(
        self,
        points: ArrayLike,
        stamp: float,
        pose: ArrayLike | Pose | None = None,
        ignore: ArrayLike | None = None,
    ) -> list[Person]:
        """The people known to be there after one more frame, in order of id, in the sensor frame.

        Args:
            points: (N, 4) x y z [m, sensor frame] and intensity, or (N, 5) with radial velocity
                [m/s, receding > 0]. N may be 0.
            stamp: The frame's time [s].
            pose: (4, 4) from the sensor frame to a world whose z is up and whose floor is z = 0, at
                the stamp. It takes the place of the constant mounting.
            ignore: (N, 7) capsules that are not people: two ends and a radius [m, sensor frame].

        Raises:
            FrameError: The frame or its pose is malformed, or the radar is blind. The pipeline can
                go on with the next frame.
            SettingError: There is neither a pose nor a constant mounting.
        """
        placed = self._constant_pose if pose is None else Pose.of(pose)
        if placed is None:
            raise SettingError(
                "The mounting is unknown, and a guess would give wrong bodies. Give Pipeline a mount_height, "
                "the antenna's height above the floor in metres, or give step a pose."
            )
        return self._recoverer.step(self._extractor.step(points, stamp, placed, ignore), placed)

    @property
    def suspicion(self) -> str:
        """What may be wrong with the recent input, though not plainly enough to refuse it; usually empty."""
        return self._extractor.monitor.suspicion

    @property
    def mounting_estimate(self) -> MountingEstimate | None:
        """The mounting that the people's echoes imply; None until somebody has walked about."""
        return self._extractor.monitor.mounting_estimate

    @property
    def falls(self) -> list[Person]:
        """The people whose fall was first reported in the last step."""
        return self._recoverer.falls

    def clear_held(self) -> int:
        """Forget the people who are held while unseen, and return how many there were."""
        return self._extractor.tracker.clear_held()

    def reset(self) -> None:
        """Forget every frame and person so far."""
        self._extractor.reset()
