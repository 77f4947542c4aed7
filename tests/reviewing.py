"""The web app on loopback, and a reviewer who uses it without a browser."""

import html
import json
import re
import socket
import threading
from contextlib import contextmanager

import httpx
import uvicorn

from orchestration.web.app import application


@contextmanager
def web(home):
    """The address of the running app."""
    server = uvicorn.Server(uvicorn.Config(application(home), log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        # Connections inherit this. Without it, small answers wait 40 ms for an acknowledgement.
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


class Reviewer:
    def __init__(self, address, study, name="Ana"):
        self.name, self.url = name, f"{address}/review/{study}/"
        self.client = httpx.Client(base_url=self.url, trust_env=False, timeout=60)

    def open(self, record_id):
        """What the case's page would send back with a decision."""
        page = self.client.get("case", params={"id": record_id}).raise_for_status().text
        after, shown = re.search(r'data-after="(\d+)" data-shown="(\w+)"', page).groups()
        return {"record_id": record_id, "after": int(after), "shown": shown}

    def send(self, opened, headers=None, **decision):
        body = json.dumps(opened | {"by": self.name} | decision)
        headers = {"Content-Type": "application/json"} | (headers or {})
        return self.client.post("decisions", content=body, headers=headers)

    def decide(self, record_id, **decision):
        self.send(self.open(record_id), **decision).raise_for_status()

    def listed(self, **query):
        """The record and status of each row on a page of the queue."""
        page = self.client.get("", params=query).raise_for_status().text
        rows = re.findall(r'<th scope="row"><a [^>]*>(.*?)</a></th>\s*<td><span[^>]*>(\w+)', page)
        return [(html.unescape(record_id), status.lower()) for record_id, status in rows]
