"""The daemon, with real processes. They run a copy of the package, which some tests edit."""

import os
import shlex
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest
import yaml

from diffproof.gate.daemon.address import UnavailableError, require_private
from diffproof.gate.daemon.registry import Daemon, State, living
from tests.support import DIFFPROOF, PROJECT_ROOT, Run, assert_refused, install_program, make_venv

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="There is no daemon on Windows.")

CHECK = [*DIFFPROOF, "check", "--verbose", "--format=json", "--only=lint"]
SERVED = "The daemon served this run."
RUFF = Path(sys.executable).with_name("ruff")


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installation")
    shutil.copytree(PROJECT_ROOT / "hooks/diffproof", folder / "diffproof")
    return folder


@pytest.fixture(autouse=True)
def state(isolated, installation, monkeypatch):
    """The state folder. Not under pytest's own, which is too long for a socket."""
    with tempfile.TemporaryDirectory(dir="/tmp") as runtime:
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
        monkeypatch.setenv("DIFFPROOF_DAEMON", "1")
        monkeypatch.setenv("PYTHONPATH", str(installation))
        monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield Path(runtime, "diffproof")
        for daemon in living(Path(runtime, "diffproof")):
            daemon.stop()


@pytest.fixture
def broken(repo):
    repo.commit({".gitignore": ".venv\n"})
    repo.write({"a.py": "print(missing)\n"})
    return repo


@pytest.fixture
def editable(installation, tmp_path, monkeypatch):
    shutil.copytree(installation, tmp_path / "editable")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "editable"))
    return tmp_path / "editable/diffproof"


def check(repo, *arguments, says=SERVED, **variables):
    run = repo.shell(*CHECK, *arguments, env=variables)
    assert says in run.err
    assert (run.code, run.errors) == (1, ["a.py:1"])
    return run


def start(repo, **variables):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(CHECK, cwd=repo.root, env=os.environ | variables, **pipes)


def finish(client):
    out, err = client.communicate(timeout=120)
    return Run(client.returncode, out, err)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def only(state):
    (daemon,) = living(state)
    return daemon


def give_a_ruff_that_can_stick(repo):
    """While STICK names a file that is missing, ruff writes its pid there and never ends."""
    make_venv(repo.root / ".venv")
    stick = 'echo $$ >"$STICK.new"; mv "$STICK.new" "$STICK"; exec sleep 300'
    script = f'if [ -n "$STICK" ] && [ ! -e "$STICK" ]; then {stick}; fi; exec {RUFF} "$@"'
    install_program(repo.root / ".venv/bin", "ruff", script)
    return repo.root.parent / "stuck"


def start_stuck(repo):
    mark = give_a_ruff_that_can_stick(repo)
    client = start(repo, STICK=str(mark))
    wait_until(lambda: mark.exists() or client.poll() is not None)
    ruff = psutil.Process(int(mark.read_text()))
    mark.unlink()  # A run that still saw STICK would now stick too.
    return client, ruff


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def append(file, text):
    file.write_text(file.read_text() + text)


def test_it_serves_from_the_first_run_on_with_the_same_answers(broken, state):
    alone = check(broken, says="turns it off", DIFFPROOF_DAEMON="0")
    assert check(broken).findings == alone.findings
    broken.write({"sub/b.py": "", "sub/lax.toml": "fail_on = 'never'"})
    below = broken.at("sub").shell(*CHECK, "--config=lax.toml", "../a.py")
    assert (below.code, below.errors, SERVED in below.err) == (0, ["a.py:1"], True)
    refused = broken.shell(*CHECK, "--base=nowhere")
    assert refused == broken.shell(*CHECK, "--base=nowhere", env={"DIFFPROOF_DAEMON": "0"})
    assert_refused(refused, "Unknown ref")

    daemon = only(state)
    status = broken.at("sub").run("daemon", "status")
    assert status.out.startswith(f"{broken.root}: pid {daemon.state.pid}, ")
    assert " MB, 3 runs served, idle for " in status.out
    assert broken.at("..").run("daemon", "stop").out.startswith("No daemon")
    assert broken.at("..").run("daemon", "stop", "--all").out.endswith("stopped\n")
    assert daemon.process() is None
    assert broken.run("daemon", "status").code == 0


def test_its_client_imports_no_checks(broken):
    run = check(broken, PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in run.err.splitlines()}
    assert "diffproof.gate.daemon.client" in imported
    heavy = {"pydantic", "psutil", "filelock", "diffproof.checks", "diffproof.masking"}
    assert not imported & heavy


def test_it_keeps_nothing_of_its_client_and_imports_nothing_of_the_repository(
    broken, state, installation
):
    broken.write({"psutil.py": "raise SystemExit\n", "src/filelock.py": "raise SystemExit\n"})
    reading, writing = os.pipe()
    path = os.pathsep.join([str(installation), str(broken.root / "src"), "."])
    env = os.environ | {"PYTHONPATH": path, "SHOP_TOKEN": "private"}
    subprocess.run(CHECK, cwd=broken.root, env=env, pass_fds=[writing], capture_output=True)
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert pipe.read() == b""
    daemon = only(state)
    process = daemon.process()
    assert (daemon.state.runs, process.cwd(), process.terminal()) == (1, "/", None)
    assert "SHOP_TOKEN" not in process.environ()
    assert all(stat.S_IMODE(p.stat().st_mode) & 0o077 == 0 for p in (state, daemon.socket))


def test_some_runs_do_without(broken, state, monkeypatch):
    def said(*arguments):
        return broken.check("--verbose", *arguments, only="syntax").err

    assert "every file" in said("--all")
    assert "every file" in said("--exhaustive")
    assert "could not read that --config" in said("--config=/dev/null")
    monkeypatch.setenv("DIFFPROOF_DAEMON_MAX_COUNT", "many")
    assert_refused(broken.check(), "DIFFPROOF_DAEMON_MAX_COUNT", "whole number")
    monkeypatch.delenv("DIFFPROOF_DAEMON_MAX_COUNT")
    state.mkdir()
    state.chmod(0o777)
    assert "open to other users" in said()
    state.chmod(0o700)
    monkeypatch.delenv("DIFFPROOF_DAEMON")
    monkeypatch.setenv("CI", "true")
    assert "CI is set" in said()
    assert not living(state)


def test_another_users_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: tmp_path.stat().st_uid + 1)
    with pytest.raises(UnavailableError, match="another user"):
        require_private(tmp_path)


def test_two_first_runs_start_one_daemon(broken, state):
    runs = [finish(client) for client in [start(broken), start(broken)]]
    assert [run.errors for run in runs] == [["a.py:1"]] * 2
    assert only(state).state.runs == sum(SERVED in run.err for run in runs) > 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_busy_daemon_is_passed_by_and_a_leaving_client_cancels_its_run(broken, state, how):
    client, ruff = start_stuck(broken)
    daemon = only(state)
    check(broken, says="busy with another run")
    client.send_signal(how)
    assert finish(client).code == (130 if how == signal.SIGINT else -how)
    wait_until(lambda: has_ended(ruff) and not only(state).state.busy)
    check(broken)
    assert only(state).state.pid == daemon.state.pid


@pytest.mark.parametrize(("how", "reason"), [("kill", "it ended"), ("suspend", "it hung")])
def test_the_run_goes_on_if_the_daemon_dies_or_hangs(broken, state, how, reason):
    client, ruff = start_stuck(broken)
    (broken.root.parent / "stuck").touch()
    daemon = only(state)
    getattr(daemon.process(), how)()
    run = finish(client)
    if how == "kill":
        ruff.kill()
    assert (run.errors, reason in run.err) == (["a.py:1"], True)
    assert daemon.process() is None
    wait_until(lambda: has_ended(ruff))
    check(broken)


def test_a_process_that_only_has_a_daemons_pid_is_left_alone(state):
    state.mkdir(mode=0o700)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        earlier = psutil.Process(other.pid).create_time() - 60
        daemon = Daemon(state / "old.sock", State(other.pid, earlier, "/", 0))
        daemon.save()
        daemon.stop(hung=True)
        assert other.poll() is None
    assert not list(state.iterdir())


def test_new_source_or_packages_replace_it_and_its_faults_change_no_result(broken, state, editable):
    check(broken)
    first = only(state)
    (editable.parent / "new-1.0.dist-info").mkdir()
    check(broken)
    assert first.process() is None
    assert only(state).state.runs == 1

    in_daemon = "\nimport sys, time\nif 'daemon' in sys.argv[0]:\n    CHECKS['lint'] = lambda job: "
    append(editable / "gate/run.py", f"{in_daemon}1 / 0\n")
    check(broken, says="internal error", DIFFPROOF_DEBUG="")
    append(editable / "gate/run.py", f"{in_daemon}time.sleep(300)\n")
    append(editable / "gate/daemon/stall.py", "STALL_SECONDS = 0.5\n")
    check(broken, says="no progress")
    append(editable / "gate/daemon/server.py", "raise ImportError\n")
    check(broken, says="could not start")
    assert not living(state)


@pytest.mark.parametrize("cause", ["idle", "memory", "state", "repository"])
def test_it_exits_by_itself(broken, state, cause):
    limits = {
        "idle": {"DIFFPROOF_DAEMON_IDLE_SECONDS": "1"},
        "memory": {"DIFFPROOF_DAEMON_MAX_MEMORY_MB": "1"},
    }
    check(broken)
    daemon = only(state)
    if cause in limits:
        check(broken, **limits[cause])
    elif cause == "state":
        daemon.socket.with_suffix(".json").unlink()
    else:
        shutil.rmtree(broken.root)
    wait_until(lambda: daemon.process() is None)
    assert not daemon.socket.exists()


def test_the_least_recently_used_makes_room(broken, state, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_DAEMON_MAX_COUNT", "2")
    for name in ("second", "third"):
        shutil.copytree(broken.root, broken.root.with_name(name))
    for name in ("repo", "second", "repo", "third"):
        check(broken.at(f"../{name}"))
    assert [Path(one.state.work_tree).name for one in living(state)] == ["repo", "third"]
    room_for_one = sum(one.memory_bytes() for one in living(state)) * 3 // 4 // 2**20
    check(broken, DIFFPROOF_DAEMON_MAX_MEMORY_MB=str(room_for_one))
    wait_until(lambda: len(living(state)) < 2)
    assert only(state).state.work_tree == str(broken.root)


def test_commits_through_pre_commit(repo, state, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    published = yaml.safe_load((PROJECT_ROOT / ".pre-commit-hooks.yaml").read_text())[0]
    entry = shlex.join([*DIFFPROOF, "hook", "--verbose"])
    hook = published | {"entry": entry, "language": "system"}
    repo.commit(
        {
            ".pre-commit-config.yaml": yaml.dump({"repos": [{"repo": "local", "hooks": [hook]}]}),
            "mail.py": "def send(to): ...\n",
            "api.py": "from mail import send\nsend('ada')\n",
        }
    )
    assert repo.shell(sys.executable, "-m", "pre_commit", "install").code == 0
    repo.write({"mail.py": "def send(to, subject): ...\n"})
    stopped = repo.shell("git", "commit", "-am", "break a caller")
    assert (stopped.code, SERVED in stopped.err, "api.py:2:1" in stopped.err) == (1, True, True)
    repo.write({"mail.py": "def send(to, subject=''): ...\n"})
    assert repo.shell("git", "commit", "-m", "mended", "mail.py").code == 0
    family = only(state).family()
    assert only(state).state.runs == 2
    repo.run("daemon", "stop")
    wait_until(lambda: all(map(has_ended, family)))


def test_the_commit_budget_holds(broken, state):
    mark = give_a_ruff_that_can_stick(broken)
    broken.write({"diffproof.toml": "commit_budget_seconds = 1"})
    broken.git("add", "-A")
    committing = {"STICK": str(mark), "GIT_INDEX_FILE": ".git/index"}
    run = broken.shell(*DIFFPROOF, "hook", "--only=lint", env=committing)
    assert (run.code, run.out, "budget of 1 s" in run.err) == (2, "NOT CHECKED: lint\n", True)
    check(broken)
    assert only(state).state.runs == 2


def test_a_signal_gets_what_the_daemon_has_found_so_far(broken, state):
    mark = give_a_ruff_that_can_stick(broken)
    broken.write({"unparsed.py": "def f(:\n"})
    command = [*DIFFPROOF, "check", "--only=syntax,lint", "--verbose"]
    env = os.environ | {"STICK": str(mark)}
    with subprocess.Popen(command, cwd=broken.root, env=env, stdout=subprocess.PIPE) as client:
        wait_until(mark.exists)
        time.sleep(1)  # For the syntax check, which leaves no sign.
        client.terminate()
        said = client.communicate(timeout=60)[0].decode()
    assert (client.returncode, "The daemon served" in said) == (1, True)
    assert said.endswith("1 new error, NOT CHECKED: lint\n")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")
def test_it_walks_ahead_while_idle_and_gives_way_to_a_run(broken, state, tmp_path, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_CACHE_DIR", str(tmp_path / "own"))
    functions = "".join(f"def f{n}(x):\n    return f{n // 2}([x, {n}])\n" for n in range(200))
    broken.write({"a.py": None})
    broken.commit({f"m{number}.py": functions for number in range(200)})
    broken.write({"a.py": "print(missing)\n"})
    check(broken, "--only=lint,constraint")
    [daemon] = living(state)

    def stored():
        with closing(sqlite3.connect(next((tmp_path / "own").rglob("answers.sqlite3")))) as store:
            return store.execute("SELECT count(*) FROM answers").fetchone()[0]

    wait_until(lambda: stored() > 1000)
    [copy] = daemon.family()[1:]
    assert copy.nice() == 19
    check(broken, "--only=lint,constraint")
    assert not copy.is_running()
