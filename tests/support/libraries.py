"""Runs as on a machine that lacks a library which is opened on first need."""


def without_library(name, folder):
    """The environment in which an empty file hides the library of this name."""
    (folder / "hidden").mkdir(exist_ok=True)
    (folder / "hidden" / name).touch()
    return {"LD_LIBRARY_PATH": folder / "hidden"}
