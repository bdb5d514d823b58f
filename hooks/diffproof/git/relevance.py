"""Which files can matter, judging by name and mode. Quick to import, for the hook's first look."""

from diffproof.git import paths

FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
MODULE_SUFFIXES = (*paths.PYTHON_SUFFIXES, ".so", ".pyd")


def may_be_read(path: str, mode: str) -> bool:
    """Whether a check could need this file, judging without its content."""
    return (
        path.endswith(paths.PYTHON_SUFFIXES)
        or paths.is_notebook(path)
        or paths.holds_settings(path)
        or mode in (LINK, EXECUTABLE)
        or "." not in paths.name(path)  # Perhaps a script.
    )


def may_matter(path: str, mode: str) -> bool:
    """Whether a change to this file could bring a finding or a note.

    JSON counts because pyright's settings may extend it.
    """
    return (
        mode != FILE
        or may_be_read(path, mode)
        or path.endswith((*MODULE_SUFFIXES, ".json", ".jsonc", ".json5"))
    )
