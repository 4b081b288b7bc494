"""The HTTP plumbing that the Mesos agent and master stand-ins share."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Answer = tuple[int, Any]
Route = Callable[[str, Any], Answer]


def server(address: str, port: int, route: Route) -> ThreadingHTTPServer:
    """`route` gets the path and the JSON body. For a 307, its answer is the Location; an iterator is streamed."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self._send(*route(self.path, None))

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.headers["Content-Type"] == "application/json":
                self._send(*route(self.path, json.loads(body)))
            else:
                self._send(415, "Expecting 'Content-Type' of application/json or application/x-protobuf")

        def _send(self, status: int, answer: Any) -> None:
            self.send_response(status)
            if isinstance(answer, Iterator):
                self.end_headers()
                with suppress(OSError):
                    for event in map(json.dumps, answer):
                        self.wfile.write(f"{len(event)}\n{event}".encode())
                return
            if status == 307:
                self.send_header("Location", answer)
                answer = ""
            body = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    return ThreadingHTTPServer((address, port), Handler)
