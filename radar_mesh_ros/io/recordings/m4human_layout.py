"""Recognising M4Human's folder, without the libraries that read it or any other recording."""

from pathlib import Path


def m4human_folder(path: Path) -> Path | None:
    """The folder of the LMDB files, if `path` is it or holds it."""
    return next((folder for folder in (path, path / "rf3dpose_all") if any(folder.glob("*.lmdb"))), None)
