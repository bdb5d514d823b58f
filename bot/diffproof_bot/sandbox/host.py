"""The host's interpreters, for the back ends that run on its system."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from diffproof.errors import DiffproofError
from diffproof.process import Runner
from diffproof.project.environment import Environment
from diffproof.project.manifest import PythonVersion
from diffproof_bot.sandbox.protocol import Interpreter

_OLDEST, _NEWEST_MINOR = (3, 8), 20
# Not the whole prefix, which may be a home folder, or hold a package manager's credentials.
_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
_PROBE = (
    "import json, sys; print(json.dumps([sys.version_info[:2], sys.base_prefix, sys.executable]))"
)


def parts_of(prefix: Path) -> list[Path]:
    return [prefix / name for name in _PARTS if (prefix / name).is_dir()]


def our_interpreter() -> Interpreter:
    return _interpreter(sys.version_info[:2], sys.base_prefix, sys.executable)


def host_interpreter(
    near: Environment, oldest: PythonVersion | None, runner: Runner
) -> Interpreter:
    needed = max(oldest or _OLDEST, _OLDEST)
    for program in _candidates(near, needed):
        done = runner.run([program, "-I", "-S", "-c", _PROBE], cwd=Path("/"))
        if done.returncode == 0:  # A version manager's shim may lead nowhere.
            (major, minor), prefix, executable = json.loads(done.stdout)
            if (major, minor) >= needed:
                return _interpreter((major, minor), prefix, executable)
    raise DiffproofError(
        "The tests need Python {}.{} or later, and none was found".format(*needed),
        "Name one with --python, or use --sandbox docker.",
    )


def _candidates(near: Environment, needed: PythonVersion) -> Iterator[str | Path]:
    yield from filter(None, map(near.program, ("python", "python{}.{}".format(*near.version))))
    yield sys.executable
    names = (f"python3.{minor}" for minor in range(needed[1], _NEWEST_MINOR))
    yield from filter(None, map(shutil.which, names))


def _interpreter(version: PythonVersion, base_prefix: str, executable: str) -> Interpreter:
    """The one that a virtualenv was made from, so that none of its packages come along."""
    prefix, real = Path(base_prefix).resolve(), Path(executable).resolve()
    program = real if real.is_relative_to(prefix) else prefix / "bin/python{}.{}".format(*version)
    return Interpreter(str(program), f"{program} {version}", tuple(parts_of(prefix)))
