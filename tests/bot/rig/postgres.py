"""A PostgreSQL server of our own, on a socket in a private folder."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg


def programs():
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].resolve().parent if found else None


class Server:
    def __init__(self, folder):
        self._folder = folder
        # It refuses to run as root.
        self._user = {"user": "nobody"} if os.geteuid() == 0 else {}
        if self._user:
            shutil.chown(folder, **self._user)
        command = [
            programs() / "initdb",
            "--no-sync",
            "-A",
            "trust",
            "-U",
            "bot",
            "-E",
            "UTF8",
            "db",
        ]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, **self._user)

    def start(self):
        command = [programs() / "postgres", "-D", "db", "-h", "", "-k", self._folder]
        self._process = subprocess.Popen(
            command, cwd=self._folder, stderr=subprocess.DEVNULL, **self._user
        )
        while self._process.poll() is None:
            with contextlib.suppress(psycopg.OperationalError):
                return self._execute("SELECT 1")
            time.sleep(0.05)
        raise RuntimeError("PostgreSQL did not start")

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name}")
        return f"postgresql://bot@/{name}?host={self._folder}"

    def _execute(self, statement):
        with psycopg.connect(
            host=self._folder, user="bot", dbname="postgres", autocommit=True
        ) as db:
            db.execute(statement)


@contextlib.contextmanager
def serving():
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = Server(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()
