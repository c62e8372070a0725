"""Both stages, without ROS."""

from pathlib import Path

from numpy.typing import ArrayLike

from ..core.body.person import Person
from ..core.pose import choose_mount
from .extractor import Extractor
from .model import Model
from .recoverer import Recoverer
from .runtime import Runtime


class Pipeline:
    """Radar frames in, people out. Use one for each radar, which must stand still.

    Args:
        model: `vayyar`, `ti`, or the path of a model folder.
        mount_height: The antenna's height above the floor [m]. It is required.
        mount_pitch: How far the boresight points below the horizontal [rad].
        threads: For ONNX Runtime.
        provider: ONNX Runtime's execution provider, such as `cuda` or `tensorrt`.
        body_model: Your SMPL-X `.npz` file or folder, to have the parameters in its shape space.
    """

    def __init__(
        self,
        model: str | Path,
        mount_height: float | None = None,
        mount_pitch: float = 0.0,
        *,
        threads: int = 1,
        body_model: str | Path | None = None,
        provider: str = "cpu",
    ) -> None:
        self.mount = choose_mount(mount_height, mount_pitch)
        self.model = Model(model)
        runtime = Runtime(threads, provider)
        self._extractor = Extractor(self.model, self.mount, runtime)
        self._recoverer = Recoverer(self.model, body_model, runtime)

    def step(self, points: ArrayLike, stamp: float) -> list[Person]:
        """The people known to be there after one more frame, in order of id.

        Args:
            points: (N, 4) x y z [m, sensor frame] and intensity, or (N, 5) with radial velocity
                [m/s, receding > 0]. N may be 0.
            stamp: The frame's time [s].

        Raises:
            FrameError: The frame is malformed, or the last seconds of frames plainly do not suit
                the model. The pipeline can go on with the next frame.
        """
        return self._recoverer.step(self._extractor.step(points, stamp), self.mount)

    @property
    def suspicion(self) -> str:
        """What may be wrong with the recent input, though not plainly enough to refuse it; usually empty."""
        return self._extractor.suitability.suspicion

    def clear_held(self) -> int:
        """Forget the people who are held while unseen, and return how many there were."""
        return self._extractor.tracker.clear_held()

    def reset(self) -> None:
        """Forget every frame and person so far."""
        self._extractor.reset(self.mount)
        self._extractor.suitability.forget()
