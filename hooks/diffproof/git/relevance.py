"""Which files can matter, judging by name and mode. Quick to import, for the hook's first look."""

from diffproof.git import paths

FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
MODULE_SUFFIXES = (*paths.PYTHON_SUFFIXES, ".so", ".pyd")


def may_be_read(path: str, mode: str) -> bool:
    """Whether a check could need this file, judging without its content."""
    return _is_code_or_settings(path) or mode == LINK or may_be_script(path, mode)


def may_be_script(path: str, mode: str) -> bool:
    return mode == EXECUTABLE or "." not in paths.name(path)


def may_matter(path: str, mode: str) -> bool:
    """Whether a change to this file could bring a finding or a note, whatever it holds.

    JSON counts because pyright's settings may extend it.
    """
    return (
        mode not in (FILE, EXECUTABLE)
        or _is_code_or_settings(path)
        or path.endswith((*MODULE_SUFFIXES, ".json", ".jsonc", ".json5"))
    )


def _is_code_or_settings(path: str) -> bool:
    is_code = path.endswith(paths.PYTHON_SUFFIXES) or paths.is_notebook(path)
    return is_code or paths.holds_settings(path)
