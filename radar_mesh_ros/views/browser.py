"""A live 3D view in the browser."""

from collections.abc import Sequence
from typing import Any

import viser

from ..core.body.person import Person, State
from ..core.body.skeleton import BONES, JOINT
from ..core.frames import Frame
from ..core.pose import Mount
from .palette import person_colour, rank_colours, strongest


class BrowserView:
    """Serves the floor, the radar's points and everyone's body, with viser."""

    def __init__(self, host: str, port: int, simulated: bool) -> None:
        self._server = server = viser.ViserServer(host, port, "radar_mesh_ros", verbose=False)
        self.url = f"http://{host}:{server.get_port()}"
        self._origin = "Simulated radar" if simulated else "Radar"
        self._people: dict[int, Any] = {}
        # viser's share button would relay the room through a public server.
        server.gui.configure_theme(dark_mode=True, show_share_button=False, show_logo=False)
        server.initial_camera.position, server.initial_camera.look_at = (0.4, -1.2, 1.5), (3.0, 0.1, 0.9)
        server.scene.add_grid("/floor", 6, 6, position=(3, 0, 0))
        self._status = server.gui.add_markdown("Waiting for frames.")

    def __call__(self, frame: Frame, people: Sequence[Person], mount: Mount) -> None:
        """Show one frame, if anyone is looking."""
        if not self._server.get_clients():
            return
        points = strongest(frame.points)
        scene = self._server.scene
        with self._server.atomic():
            size = 0.012 if len(points) > 300 else 0.05
            scene.add_point_cloud(
                "/radar",
                mount.to_floor(points[:, :3]),
                rank_colours(len(points)),
                point_size=size,
                point_shape="circle",
            )
            self._keep({person.id for person in people})
            for person in people:
                self._draw(person, mount)
            self._status.content = f"{self._origin}: {len(frame.points)} points. People: {len(people)}."

    def _draw(self, person: Person, mount: Mount) -> None:
        scene, name, held = self._server.scene, f"/person{person.id}", person.state == State.HELD
        if person.id not in self._people:
            self._people[person.id] = scene.add_frame(name, show_axes=False)
        joints = mount.to_floor(person.joints)
        scene.add_mesh_simple(
            f"{name}/mesh",
            mount.to_floor(person.light_vertices),
            person.light_faces,
            color=person_colour(person.id),
            opacity=0.35 if held else 0.85,
        )
        scene.add_line_segments(f"{name}/skeleton", joints[BONES], (255, 255, 255))
        scene.add_label(
            f"{name}/label",
            f"{person.id} (held)" if held else str(person.id),
            position=joints[JOINT["head"]] + (0, 0, 0.35),
        )

    def _keep(self, identities: set[int]) -> None:
        for gone in self._people.keys() - identities:
            self._people.pop(gone).remove()

    def blind(self) -> None:
        """Show that no results are coming, rather than the last ones."""
        self._keep(set())
        self._status.content = "**No frames: the radar is blind.**"

    def close(self) -> None:
        """Stop serving."""
        self._server.stop()
