"""A stand-in MCP server of the older protocol, which can send what no SDK would.

Usage: raw_mcp_server.py TOOLS_FILE [PORT]. Without a port it serves on stdio. With one, /json and /sse answer in those
forms, and any other path refuses and quotes the request.

A call with the argument `reply` gets that text as its whole reply, in Latin-1, with the request's id for `$id`. Any
other call is echoed, with what the server was told in headers or in RAW_KEY.
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def answer(request: dict, told: str) -> bytes | None:
    if "id" not in request:
        return None
    parameters = request.get("params", {})
    match request["method"]:
        case "initialize":
            about = {"serverInfo": {"name": told, "version": "1"}, "capabilities": {"tools": {}}}
            reply = {"result": {"protocolVersion": "2025-06-18", **about}}
        case "tools/list":
            reply = {"result": {"tools": json.loads(Path(sys.argv[1]).read_text().replace("$told", told))}}
        case "tools/call" if "reply" in parameters["arguments"]:
            return parameters["arguments"]["reply"].replace("$id", json.dumps(request["id"])).encode("latin-1")
        case "tools/call":
            text = f"Ran {parameters['name']} {json.dumps(parameters['arguments'])} {told}"
            reply = {"result": {"content": [{"type": "text", "text": text}]}}
        case _:
            reply = {"error": {"code": -32601, "message": f"Not for {told}"}}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}).encode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        told = " ".join([self.path, *(self.headers.get(name, "-") for name in ("authorization", "x-key", "x-desk"))])
        match self.path.split("?")[0], answer(request, told):
            case _, None:
                self.reply(202, "text/plain", b"")
            case "/json", body:
                self.reply(200, "application/json", body)
            case "/sse", body:
                self.reply(200, "text/event-stream", b"id: 1\ndata: " + body + b"\n\n")
            case _:
                self.reply(401, "text/plain", f"Refused {told}".encode())

    def do_GET(self) -> None:
        self.reply(405, "text/plain", b"")

    def reply(self, status: int, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(body)


if len(sys.argv) > 2:
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
for line in sys.stdin:
    if message := answer(json.loads(line), os.environ.get("RAW_KEY", "-")):
        sys.stdout.buffer.write(b"A stray log line\n" + message + b"\n")
        sys.stdout.buffer.flush()
