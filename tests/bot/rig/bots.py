"""The bot's processes, started as an operator would start them."""

import json
import os
import subprocess
import sys
import time

import requests


def wait_for(condition, seconds=120, explain=str, pause=0.05):
    started = time.monotonic()
    while not (found := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, f"It did not happen in time. {explain()}"
        time.sleep(0.05 if waited < 0.5 else pause)
    return found


class Process:
    def __init__(self, arguments, variables, log_file, wrapper):
        self._log_file = log_file
        with log_file.open("wb") as out:
            self.child = subprocess.Popen(
                [*wrapper, sys.executable, "-m", "diffproof", *arguments],
                env=os.environ | variables,
                cwd=log_file.parent,
                stdout=out,
                stderr=out,
            )

    @property
    def text(self):
        return self._log_file.read_text()

    def events(self, name):
        lines = (json.loads(line) for line in self.text.split("\n")[:-1])
        return [line for line in lines if line["event"] == name]

    def wait_for(self, name):
        def logged():
            assert self.child.poll() is None, self.text
            return self.events(name)

        return wait_for(logged, explain=lambda: self.text)[-1]

    def kill(self):
        self.child.kill()
        self.child.wait()

    def stop(self):
        self.child.terminate()
        return self.child.wait(30)


class Bot:
    def __init__(self, folder, variables):
        self.folder = folder
        self.data = folder / "data"
        self.variables = {"DIFFPROOF_DATA_DIR": str(self.data), **variables}
        self.processes = []
        self.wrapper = ()
        self.port = 0
        folder.mkdir(exist_ok=True)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return "".join(one.text for one in self.processes)

    def events(self, name):
        return [line for one in self.processes for line in one.events(name)]

    def start(self, *arguments, **settings):
        variables = {f"DIFFPROOF_{name.upper()}": str(value) for name, value in settings.items()}
        log_file = self.folder / f"{len(self.processes)}.log"
        process = Process(arguments, self.variables | variables, log_file, self.wrapper)
        self.processes.append(process)
        return process

    def serve(self, *arguments, **settings):
        process = self.start("serve", f"--port={self.port}", *arguments, **settings)
        self.port = process.wait_for("listening")["port"]
        return process

    def get(self, path):
        return requests.get(self.url + path, timeout=10, proxies={"http": ""})

    def jobs(self, state):
        for line in self.get("/metrics").text.splitlines():
            if line.startswith(f'diffproof_jobs{{state="{state}"}}'):
                return float(line.split()[1])
        return None

    def is_idle(self):
        return "\ndiffproof_oldest_job_seconds 0.0\n" in self.get("/metrics").text

    def send(self, delivery):
        answer = delivery.send(self.url)
        assert answer.ok, answer.text
        return answer.json()

    def settle(self, *deliveries):
        for delivery in deliveries:
            self.send(delivery)
        wait_for(self.is_idle, explain=lambda: self.log, pause=0.25)  # Each look costs the bot.

    def close(self):
        for process in self.processes:
            process.kill()
