"""The services of docker-compose.yml as plain processes on loopback, run by the file's own commands.

Only what a container would give is changed: names become 127.0.0.1, and ports become free ones.
Postgres's image has no command in the file, so it is started as that image starts it.
"""

import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sysconfig
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from orchestration.deployment import PORT_OFFSETS
from tests.homes import CHECKOUT
from tests.service import eventually, free_ports


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(
        f"install {what} for the cluster's tests"
    )


def compose(**variables):
    """What `docker compose config` makes of the file, given these variables and no others."""
    programs = [["docker-compose"], ["docker", "compose"]]
    for program in (one for one in programs if shutil.which(one[0])):
        if not subprocess.run([*program, "version"], capture_output=True).returncode:
            return subprocess.run(
                [*program, "--env-file", ".env.example", "config", "--format", "json"],
                cwd=CHECKOUT,
                env={name: os.environ.get(name, "") for name in ("PATH", "HOME")} | variables,
                capture_output=True,
                text=True,
            )
    return missing("Docker Compose")


class Stack:
    def __init__(self, home, folder):
        self.home, self.folder, self.processes = home, folder, {}
        self.passwords = {
            f"{name}_PASSWORD": secrets.token_hex(12) for name in ("POSTGRES", "REDIS")
        }
        self.port = free_ports(5, start=24000)
        self.ports = {"3000": self.port, "5432": self.port + 3, "6379": self.port + 4}
        found = compose(ROADPROOF_HOME=str(home.root), COMPOSE_PROFILES="cluster", **self.passwords)
        assert not found.returncode, found.stderr
        self.services = json.loads(found.stdout)["services"]
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
        self.path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"], *debian])
        for program in ("initdb", "redis-server"):
            if not shutil.which(program, path=self.path):
                missing("postgresql and redis-server")

    def variables(self, service):
        return {k: self._local(v) for k, v in self.services[service]["environment"].items()}

    def start(self, service, name=None, **variables):
        command = self._command(self.services[service]["command"])
        self._spawn(name or service, command, self._environment(service) | variables)

    def start_postgres(self):
        given, data = self.variables("postgres"), self.folder / "postgres"
        data.mkdir()
        (data / "password").write_text(given["POSTGRES_PASSWORD"])
        options = {"cwd": data}
        if os.geteuid() == 0:  # which Postgres refuses to be
            self.folder.chmod(0o755)
            shutil.chown(data, "nobody")
            options["user"] = "nobody"
        user = given["POSTGRES_USER"]
        environment = self._environment("postgres") | {"PGDATA": "data", "LC_ALL": "C"}
        create = ["initdb", "-U", user, "--pwfile=password", "--auth=scram-sha-256", "-N", "-EUTF8"]
        for command in (create, ["postgres", "--single", "postgres"]):
            statement = f"CREATE DATABASE {user}".encode()
            subprocess.run(
                command,
                input=statement,
                env=environment,
                check=True,
                capture_output=True,
                **options,
            )
        listen = ["-h", "127.0.0.1", "-p", str(self.ports["5432"]), "-k", "", "-F"]
        self._spawn("postgres", ["postgres", *listen], environment, **options)

    def is_healthy(self, service):
        for name, process in self.processes.items():
            assert process.poll() is None, self.log(name)
        command = self._command(self.services[service]["healthcheck"]["test"][1:])
        return not subprocess.run(
            command, env=self._environment(service), cwd=self.folder, capture_output=True
        ).returncode

    def is_up(self, part):
        """Whether a part of the service has started, at less cost than its health check."""
        for name, process in self.processes.items():
            assert process.poll() is None, self.log(name)
        if part == "daemon":
            return all(one.healthy for one in self.instance.get_daemon_statuses().values())
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port + PORT_OFFSETS[part]))

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def family(self, name):
        parent = psutil.Process(self.processes[name].pid)
        return [parent, *parent.children(recursive=True)]

    def command_lines(self):
        lines = []
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                lines += process.cmdline()
        return " ".join(lines)

    def kill(self, name):
        with suppress(psutil.NoSuchProcess):
            for process in self.family(name):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.processes.pop(name).wait()

    def _spawn(self, name, command, environment, **options):
        with (self.folder / f"{name}.log").open("ab") as log:
            options = {"cwd": self.folder, "stdout": log, "stderr": log} | options
            self.processes[name] = subprocess.Popen(command, env=environment, **options)

    def _environment(self, service):
        image = {
            "PATH": self.path,
            "PYTHONPATH": str(CHECKOUT),
            "ROADPROOF_HOME": str(self.home.root),
        }
        return os.environ | image | self.variables(service)

    def _command(self, words):
        return [
            "127.0.0.1" if before == "--code-host" else self._local(word).replace("$$", "$")
            for before, word in zip(["", *words], words, strict=False)
        ]

    def _local(self, text):
        text = re.sub(r"0\.0\.0\.0|(?<=@)(postgres|redis)(?=:)", "127.0.0.1", text)
        return re.sub(r"\b(3000|5432|6379)\b", lambda port: str(self.ports[port[0]]), text)


@contextmanager
def running(home):
    """Postgres and Redis are up. The caller starts the rest."""
    with tempfile.TemporaryDirectory() as folder:  # Postgres's user cannot enter pytest's
        stack = Stack(home, Path(folder))
        try:
            stack.start_postgres()
            stack.start("redis")
            eventually(lambda: stack.is_healthy("postgres") and stack.is_healthy("redis"))
            yield stack
        finally:
            for name in reversed([*stack.processes]):
                if name == "postgres":  # so that it frees its shared memory
                    stack.processes[name].send_signal(signal.SIGQUIT)
                    stack.processes[name].wait()
                stack.kill(name)
