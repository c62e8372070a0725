"""Plain names for a ROS 2 bag while rosbags has it open.

rosbags puts a database's path into a URI unquoted, where `#`, `?` and `%41` name another file. So it is
only ever given links, whose names have none of them.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from ruamel.yaml import YAML

from ...core.errors import RecordingError
from ...core.files import replacing

_METADATA, _ROOT = "metadata.yaml", "rosbag2_bagfile_information"


@contextmanager
def _link_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        if set(folder) & set("#?%"):
            raise RecordingError(f"Bags cannot be opened by way of {folder}. Set TMPDIR to a plain name.")
        yield Path(folder)


def _link(folder: Path, number: int, file: Path) -> Path:
    """A link to one of a bag's files, with the suffixes that tell its storage and compression."""
    suffixes = file.suffixes[-2 if file.suffix == ".zstd" else -1 :]
    link = folder / f"{number}{''.join(suffixes)}"
    link.symlink_to(file.resolve(strict=True))
    return link


@contextmanager
def plain_to_read(bag: Path) -> Iterator[Path]:
    """Another path of a bag's folder, or of one of its files."""
    with _link_folder() as folder:
        if not bag.is_dir():
            yield _link(folder, 0, bag)
            return
        yaml = YAML(typ="safe")
        metadata: Any = yaml.load(bag / _METADATA)
        metadata[_ROOT]["relative_file_paths"] = [
            _link(folder, number, bag / PurePath(name).name).name
            for number, name in enumerate(metadata[_ROOT]["relative_file_paths"])
        ]
        yaml.dump(metadata, folder / _METADATA)
        yield folder


@contextmanager
def plain_to_write(bag: Path) -> Iterator[Path]:
    """Where to write a bag that becomes `bag` if the block succeeds. It is on the same disk throughout."""
    with _link_folder() as folder, replacing(bag) as partial:
        (link := folder / "scratch").symlink_to(partial.parent.resolve())
        # rosbags names the database after its folder, and ROS's own tools read that name from the metadata.
        name = "".join(each if each.isascii() and each.isalnum() else "_" for each in bag.name)
        yield link / name
        partial.with_name(name).rename(partial)
