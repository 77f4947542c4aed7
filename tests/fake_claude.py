"""A loopback server that speaks enough of the Anthropic API for the real SDK.

with FakeClaude(lambda text: answer("rear_end")) as claude:
    reader = ClaudeReader(claude.client, ...)   # or pass claude.url and KEY to another process
"""

import json
import threading
from collections import defaultdict, deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import anthropic
import httpx2

KEY = "dummy-key"
_TIME = "2024-01-01T00:00:00Z"
_OUTCOMES = ("succeeded", "errored", "canceled", "expired")


@dataclass
class Reply:
    """A paid answer. In a batch, an `outcome` such as "expired" replaces it."""

    text: str = ""
    stop_reason: str = "end_turn"
    output_tokens: int = 200
    outcome: str = "succeeded"


@dataclass
class Fault:
    """An error status, no response at all ("hang" or "drop"), or half of one ("cut")."""

    status: int | str
    headers: dict = field(default_factory=dict)
    after_acting: bool = False


def quoted(value=None, evidence=None):
    words = {None: "not stated", True: "yes", False: "no"}
    return {"evidence": evidence or "", "value": words.get(value, value)}


def answer(configuration, evidence="", confidence=0.9, **fields):
    form = {"vehicles": [], "pedestrian": quoted(), "cyclist": quoted(), "confidence": confidence}
    return Reply(json.dumps(form | {"configuration": quoted(configuration, evidence)} | fields))


def answer_from(reading, confidence=0.9):
    """The reply that stands for a `Reading`, such as a simulator's true one."""
    form = reading.model_dump()
    return answer(
        reading.configuration.value,
        reading.configuration.evidence,
        confidence,
        vehicles=[
            {name: value if name == "name" else quoted(**value) for name, value in one.items()}
            for one in form["vehicles"]
        ],
        **{name: quoted(**form[name]) for name in ("pedestrian", "cyclist")},
    )


class FakeClaude:
    """`respond` gives a `Reply` (or, outside a batch, a `Fault`) for each masked narrative.

    `faults[route]` queues faults for "message", "create", "list", "retrieve" or "results".
    `bodies` has every request body, `paid` every narrative that was charged for, and `batches`
    the results of each batch. Batches stay in progress while `batches_end` is false.
    """

    def __init__(self, respond=lambda text: answer("rear_end")):
        self.respond = respond
        self.faults = defaultdict(deque)
        self.bodies, self.paid, self.batches = [], [], {}
        self.batches_end = True
        self.seen = defaultdict(threading.Event)
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self._server.handle_error = lambda *_: None  # clients hang up on purpose
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def client(self, key=KEY):
        return client_at(self.url, key)

    def act(self, route, name, query, body):
        if route == "message":
            reply = self.respond(body["messages"][0]["content"])
            return reply if isinstance(reply, Fault) else self._message(body, reply)
        if route == "create":
            results = [self._result(request) for request in body["requests"]]
            name = f"msgbatch_{len(self.batches)}"
            self.batches[name] = results[1::2] + results[::2][::-1]
            return self._batch(name, ended=False)
        if route == "list":
            names = list(self.batches)[::-1]
            start = names.index(query["after_id"][0]) + 1 if "after_id" in query else 0
            page = names[start : start + min(int(query["limit"][0]), 2)]
            return {
                "data": [self._batch(one, self.batches_end) for one in page],
                "has_more": start + len(page) < len(names),
                "last_id": page[-1] if page else None,
            }
        if name not in self.batches:
            return Fault(404)
        return self.batches[name] if route == "results" else self._batch(name, self.batches_end)

    def _message(self, params, reply):
        self.paid.append(params["messages"][0]["content"])
        cache = "cache_read_input_tokens" if self.paid[1:] else "cache_creation_input_tokens"
        return {
            "id": "msg_0",
            "type": "message",
            "role": "assistant",
            "model": params["model"],
            "content": [
                {"type": "thinking", "thinking": "", "signature": ""},
                {"type": "text", "text": reply.text},
            ],
            "stop_reason": reply.stop_reason,
            "usage": {"input_tokens": 50, cache: 1000, "output_tokens": reply.output_tokens},
        }

    def _result(self, request):
        reply = self.respond(request["params"]["messages"][0]["content"])
        result = {"type": reply.outcome}
        if reply.outcome == "succeeded":
            result["message"] = self._message(request["params"], reply)
        if reply.outcome == "errored":
            result["error"] = _error(500)
        return {"custom_id": request["custom_id"], "result": result}

    def _batch(self, name, ended):
        states = [one["result"]["type"] if ended else "processing" for one in self.batches[name]]
        return {
            "id": name,
            "type": "message_batch",
            "created_at": _TIME,
            "expires_at": _TIME,
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": {state: states.count(state) for state in ("processing", *_OUTCOMES)},
            "results_url": f"{self.url}/v1/messages/batches/{name}/results" if ended else None,
        }


def client_at(url, key=KEY):
    """It ignores proxies in the environment, so nothing leaves the machine."""
    http = httpx2.Client(trust_env=False, verify=False)
    return anthropic.Anthropic(api_key=key, base_url=url, http_client=http)


def _error(status):
    return {"type": "error", "error": {"type": "api_error", "message": f"simulated {status}"}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        fake, url = self.server.fake, urlsplit(self.path)
        parts = url.path.split("/")[3:]
        batches = "create" if self.command == "POST" else "list"
        route = ("message", batches, "retrieve", "results")[len(parts)]
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        fake.bodies += [body] if body else []
        fault = fake.faults[route].popleft() if fake.faults[route] else None
        if KEY not in self.headers.get("authorization", "") + self.headers.get("x-api-key", ""):
            fault = Fault(401)
        result = None
        if not fault or fault.after_acting or fault.status == "cut":
            result = fake.act(route, "".join(parts[1:2]), parse_qs(url.query), body)
        fake.seen[route].set()
        fault = result if isinstance(result, Fault) else fault or Fault(200)
        if fault.status == "hang":
            fake._closed.wait()
        elif fault.status != "drop":
            self._send(fault, result if fault.status in (200, "cut") else _error(fault.status))

    do_POST = do_GET

    def _send(self, fault, result):
        lines = result if isinstance(result, list) else [result]
        content = "".join(json.dumps(line) + "\n" for line in lines).encode()
        cut = fault.status == "cut"
        self.send_response(200 if cut else fault.status)
        headers = {"content-type": "application/json", "content-length": len(content)}
        for name, value in (headers | fault.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if cut else content)

    def log_message(self, *_):
        pass
