"""Installing packages with uv, in a sandbox with the network and none of the project's files."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Generator
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout
from packaging.requirements import Requirement
from uv import find_uv_bin

from diffproof.config import size_in_bytes
from diffproof.errors import DiffproofError
from diffproof.gate.cache import cache_folder
from diffproof.store import digest
from diffproof_bot.sandbox.choice import spoken
from diffproof_bot.sandbox.environments.plan import Wanted
from diffproof_bot.sandbox.protocol import OUT, File, Interpreter, Limits, Step, Task
from diffproof_bot.sandbox.workshop import Workshop, last_words

_KEEP_SECONDS = 14 * 24 * 3600
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_PINS = "pins.txt"
_SITE = "site"
_REMEDY = (
    "Only wheels from DIFFPROOF_INDEX_URLS are used, unless DIFFPROOF_ALLOW_SOURCE_BUILDS is set. "
    "`sandbox.dependencies` chooses the extras, groups or files."
)
_WRONG_PYTHON = "does not satisfy Python"
_NEWER_PYTHON = "Declare the project's `requires-python`. Under bubblewrap, it must be on PATH too."


class Builder:
    def __init__(self, workshop: Workshop, repository: str) -> None:
        """Repositories share nothing, so that none can plant a package for another."""
        self._workshop = workshop
        self._operator = workshop.operator
        self._home = cache_folder() / "environments"
        self._folder = self._home / digest(repository)[:16]

    def site(self, interpreter: Interpreter, wanted: Wanted, like: Path | None = None) -> Path:
        """A folder of packages. Where there is a choice, it has the versions of the site `like`."""
        self._refuse_addresses(wanted)
        pins = (like.parent / _PINS).read_bytes() if like else b""
        return self._kept(
            (interpreter.identity, wanted, pins),
            lambda folder: self._install(interpreter, wanted, pins, folder),
        )

    def uv(self, interpreter: Interpreter) -> Path:
        if self._workshop.sandbox.shares_system:
            return Path(find_uv_bin()).resolve()
        requirement = f"uv=={version('uv')}"
        first, *others = self._operator.indexes
        command = [interpreter.program, "-m", "pip", "install", "--only-binary=:all:", "--no-deps"]
        command += ["--no-cache-dir", f"--target={OUT}/{_SITE}", requirement]
        indexes = {"PIP_INDEX_URL": first, "PIP_EXTRA_INDEX_URL": " ".join(others)}
        site = self._kept(
            (interpreter.identity, requirement),
            lambda folder: self._run(interpreter, {"pip": command}, indexes, {}, [], folder),
        )
        return site / "bin" / "uv"

    def _refuse_addresses(self, wanted: Wanted) -> None:
        for line in (*wanted.requirements, *wanted.constraints, *wanted.overrides):
            requirement = Requirement(line)
            is_remote = (requirement.url or "").removeprefix("git+").startswith(("http:", "https:"))
            if requirement.url and not (is_remote and self._operator.allow_direct_urls):
                raise DiffproofError(
                    f"{requirement.name} is to come from {requirement.url}, and not from an index",
                    "DIFFPROOF_ALLOW_DIRECT_URLS=1 allows addresses on the web.",
                )

    def _install(self, interpreter: Interpreter, wanted: Wanted, pins: bytes, folder: Path) -> None:
        uv = self.uv(interpreter)
        common = ["--quiet", "--no-config", "--python", interpreter.program]
        common += [] if self._operator.allow_source_builds else ["--no-build"]
        resolve = [str(uv), "pip", "compile", *common, "--no-header", "--no-annotate"]
        resolve += ["--constraints=constraints.txt", "--overrides=overrides.txt"]
        resolve += [f"--no-emit-package={name}" for name in wanted.provided]
        resolve += [f"--output-file={OUT}/{_PINS}", "requirements.txt"]
        install = [str(uv), "pip", "install", *common, "--no-deps", "--compile-bytecode"]
        install += [f"--requirements={OUT}/{_PINS}", f"--target={OUT}/{_SITE}"]
        lists = {
            "requirements.txt": wanted.requirements,
            "constraints.txt": wanted.constraints,
            "overrides.txt": wanted.overrides,
        }
        files = {name: File("\n".join(lines).encode()) for name, lines in lists.items()}
        files[f"{OUT}/{_PINS}"] = File(pins)  # uv keeps to the versions in its output file.
        *others, last = self._operator.indexes
        variables = {"UV_DEFAULT_INDEX": last, "UV_PYTHON_DOWNLOADS": "never"}
        variables |= {"UV_INDEX": " ".join(others)} if others else {}
        self._run(
            interpreter, {"resolve": resolve, "install": install}, variables, files, [uv], folder
        )

    def _run(
        self,
        interpreter: Interpreter,
        commands: dict[str, list[str]],
        variables: dict[str, str],
        files: dict[str, File],
        mounts: list[Path],
        destination: Path,
    ) -> None:
        home, operator = self._workshop.sandbox.home, self._operator
        proxies = {name: value for name, value in os.environ.items() if name.upper() in _PROXIES}
        variables = {"HOME": home, "TMPDIR": home, **proxies, **variables}
        if certificates := os.environ.get("SSL_CERT_FILE"):
            files = {**files, "certificates.pem": File(Path(certificates).read_bytes())}
            variables |= dict.fromkeys(("SSL_CERT_FILE", "PIP_CERT"), f"{home}/certificates.pem")
        disk = size_in_bytes(operator.build_disk)
        limits = Limits(
            operator.build_seconds, 4 * 1024**3, operator.max_cpus or 4, 1024, disk, 1024**2 * 32
        )
        steps = [Step(name, command, variables=variables) for name, command in commands.items()]
        task = Task(interpreter, steps, limits, files, mounts, True, destination)
        outcome = self._workshop.run("build environment", task)
        if outcome.limit:
            cause = f"Building the environment passed {spoken(outcome.limit, limits)}"
            raise DiffproofError(cause, "Raise DIFFPROOF_BUILD_SECONDS or DIFFPROOF_BUILD_DISK.")
        if not outcome.succeeded:
            said = last_words(outcome.last)
            remedy = (
                _NEWER_PYTHON if _WRONG_PYTHON in " ".join(outcome.last.output.split()) else _REMEDY
            )
            raise DiffproofError(f"The environment could not be built: {said}", remedy)

    def _kept(self, identity: object, build: Callable[[Path], None]) -> Path:
        policy = (self._operator.indexes, self._operator.allow_source_builds)
        folder = self._folder / digest(identity, policy)[:24]
        self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self._home / ".gitignore").write_text("*\n")
        self._folder.mkdir(exist_ok=True)
        with self._locked(folder):
            if not (folder / _SITE).is_dir():
                draft = folder.with_suffix(".draft")
                for leftover in (draft, folder):
                    shutil.rmtree(leftover, ignore_errors=True)
                (draft / _SITE).mkdir(parents=True)
                (draft / _SITE).chmod(0o755)
                build(draft)
                draft.rename(folder)
            os.utime(folder)
        self._evict_unused()
        return folder / _SITE

    @contextlib.contextmanager
    def _locked(self, folder: Path) -> Generator[None]:
        lock = FileLock(folder.with_suffix(".lock"))
        while not lock.is_locked:
            self._workshop.runner.checkpoint()
            with contextlib.suppress(Timeout):
                lock.acquire(timeout=0.2)
        try:
            yield
        finally:
            lock.release()

    def _evict_unused(self) -> None:
        for folder in self._home.glob("*/*"):
            with contextlib.suppress(OSError):  # In use, or another run is removing it.
                if folder.is_dir() and folder.stat().st_mtime < time.time() - _KEEP_SECONDS:
                    with FileLock(folder.with_suffix(".lock"), blocking=False):
                        shutil.rmtree(folder.rename(folder.with_suffix(".draft")))
