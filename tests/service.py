"""A running `roadproof serve`, driven as the UI drives it."""

import os
import socket
import time
from contextlib import contextmanager, suppress

import httpx
import psutil

from orchestration.instance import open_instance

LOCATION = {"repositoryLocationName": "roadproof", "repositoryName": "__repository__"}
_RUN = "__typename ... on LaunchRunSuccess { run { id } } ... on PythonError { message }"


def eventually(condition, seconds=180):
    """The first truthy value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.25)
    return value


class Service:
    def __init__(self, home, port, process, instance):
        self.home, self.port, self.process, self.instance = home, port, process, instance
        self.url = f"http://127.0.0.1:{port}"

    def graphql(self, query, **variables):
        body = {"query": query, "variables": variables}
        answer = httpx.post(f"{self.url}/graphql", json=body, timeout=120, trust_env=False).json()
        assert "errors" not in answer, answer
        return next(iter(answer["data"].values()))

    def launch(self, assets, config=None, tags=None):
        selection = {"assetSelection": [{"path": path} for path in assets]}
        parameters = {
            "selector": LOCATION | {"jobName": "__ASSET_JOB"} | selection,
            "runConfigData": config or {},
            "executionMetadata": {
                "tags": [{"key": k, "value": v} for k, v in (tags or {}).items()]
            },
        }
        query = f"mutation($p: ExecutionParams!) {{ launchRun(executionParams: $p) {{ {_RUN} }} }}"
        return self.graphql(query, p=parameters)["run"]["id"]

    def reexecute(self, run_id):
        query = f"""mutation($p: ReexecutionParams!) {{
            launchRunReexecution(reexecutionParams: $p) {{ {_RUN} }} }}"""
        return self.graphql(query, p={"parentRunId": run_id, "strategy": "ALL_STEPS"})["run"]["id"]

    def outcome(self, run_id):
        eventually(lambda: self.instance.get_run_by_id(run_id).is_finished)
        return self.instance.get_run_by_id(run_id).status.value

    def tagged(self, tag):
        return [run.run_id for run in self.instance.get_runs() if tag in run.tags]


def _is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def free_ports(count, start):
    """The first of a row, below the range that the system hands out, so none is taken meanwhile."""
    rows = range(start + os.getpid() % 100 * count, start + 1000, count)
    return next(port for port in rows if all(map(_is_free, range(port, port + count))))


@contextmanager
def serving(home):
    port = free_ports(2, start=23000)
    process = home.start("serve", "--port", port)
    try:
        assert any("is at http" in line for line in process.stdout), "it did not start"
        with open_instance(home) as instance:
            yield Service(home, port, process, instance)
    finally:
        if process.poll() is None:
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
            process.kill()
        process.communicate()
