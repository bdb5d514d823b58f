"""Which files can matter, judging by name and mode. Quick to import, for the hook's first look."""

from diffproof.git import paths

FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
MODULE_SUFFIXES = (*paths.PYTHON_SUFFIXES, ".so", ".pyd")
_READ_UNASKED = {
    *("diffproof.toml", "pyproject.toml", "ruff.toml", ".ruff.toml", "ty.toml", "hatch.toml"),
    *("mypy.ini", ".mypy.ini", "setup.cfg", "tox.ini", "pytest.ini", "pyvenv.cfg"),
}


def may_be_read(path: str, mode: str) -> bool:
    """Whether a check could need this file, judging without its content."""
    return _is_code_or_settings(path) or mode == LINK or may_be_script(path, mode)


def may_be_script(path: str, mode: str) -> bool:
    return mode == EXECUTABLE or "." not in paths.name(path)


def may_matter(path: str, mode: str) -> bool:
    """Whether a change to this file could bring a finding or a note, whatever it holds."""
    is_ours = _is_code_or_settings(path) and not matters_if_named(path)
    return mode not in (FILE, EXECUTABLE) or is_ours or path.endswith(MODULE_SUFFIXES)


def matters_if_named(path: str) -> bool:
    """Whether it has a format of settings, but no tool reads it unless other settings name it."""
    is_known = paths.name(path) in _READ_UNASKED or paths.name(path).startswith("pylock.")
    return path.endswith((".toml", ".cfg", ".ini")) and not is_known


def _is_code_or_settings(path: str) -> bool:
    is_code = path.endswith(paths.PYTHON_SUFFIXES) or paths.is_notebook(path)
    return is_code or paths.holds_settings(path)
