"""A stand-in for the Agones sidecar that holds each request and answer to its OpenAPI files.

Usage: agones_sidecar.py DIRECTORY PORT. It prints a line for each call, beginning with INVALID if
the call breaks the description. POST /control/{allocate/ID,overflow} acts as the cluster would.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import jsonschema

Json = dict[str, Any]


def closed(schema: Any) -> Any:
    """Makes a schema reject fields that it does not name."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    strict = {"additionalProperties": False} if schema.get("type") == "object" else {}
    return strict | {key: closed(value) for key, value in schema.items()}


def describe(directory: Path, method: str, path: str) -> tuple[Json | None, Json]:
    """The schemas of a call's body and of its answer."""
    for name in ("sdk", "beta"):
        api = closed(json.loads((directory / f"{name}.swagger.json").read_text()))
        shared = {"definitions": api["definitions"]}
        for template, methods in api["paths"].items():
            if method in methods and re.fullmatch(re.sub(r"{.*?}", "[^/:]+", template), path):
                operation = methods[method]
                bodies = [p["schema"] for p in operation.get("parameters", []) if p["in"] == "body"]
                answer = operation["responses"]["200"]["schema"] | shared
                return (bodies[0] | shared if bodies else None), answer
    raise jsonschema.ValidationError("there is no such route")


class GameServer:
    def __init__(self) -> None:
        self.state = "Scheduled"
        self.labels: dict[str, str] = {}
        self.matches: list[str] = []

    def control(self, order: list[str]) -> None:
        if order[0] == "allocate":
            self.state = "Allocated"
            self.matches.append(order[1])
        else:
            self.labels["frame-sync/overflow"] = "true"

    def call(self, path: str, body: Json) -> tuple[int, Json]:
        route, _, verb = path.partition(":")
        if route == "/v1beta1/lists/matches":
            status = self.change_list(verb, body["value"]) if verb else 200
            return status, {"name": "matches", **self.listing()}
        if route == "/gameserver":
            meta = {"name": "relay-1", "generation": "1", "labels": self.labels}
            lists = {"matches": self.listing()}
            return 200, {"object_meta": meta, "status": {"state": self.state, "lists": lists}}
        if route == "/metadata/label":
            self.labels[f"agones.dev/sdk-{body['key']}"] = body["value"]
        states = {"/ready": "Ready", "/allocate": "Allocated", "/shutdown": "Shutdown"}
        self.state = states.get(route, self.state)
        return 200, {}

    def listing(self) -> Json:
        return {"capacity": "200", "values": self.matches}

    def change_list(self, verb: str, value: str) -> int:
        if verb == "addValue" and value not in self.matches:
            self.matches.append(value)
        elif verb == "removeValue" and value in self.matches:
            self.matches.remove(value)
        else:
            return 409 if verb == "addValue" else 404
        return 200


def main() -> None:
    directory, game_server = Path(sys.argv[1]), GameServer()

    class Handler(BaseHTTPRequestHandler):
        def handle_call(self) -> None:
            text = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
            try:
                status, answer = self.outcome(json.loads(text or "null"))
                print(self.command, self.path, text, flush=True)
            except (jsonschema.ValidationError, json.JSONDecodeError) as error:
                print("INVALID", self.command, self.path, text, error, flush=True)
                status, answer = 400, {}
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def outcome(self, body: Any) -> tuple[int, Json]:
            if self.path.startswith("/control/"):
                game_server.control(self.path.split("/")[2:])
                return 200, {}
            body_schema, answer_schema = describe(directory, self.command.lower(), self.path)
            jsonschema.Draft4Validator(body_schema or {"type": "null"}).validate(body)
            status, answer = game_server.call(self.path, body)
            jsonschema.Draft4Validator(answer_schema).validate(answer)
            return status, answer

        do_GET = do_POST = do_PUT = do_PATCH = handle_call

    HTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()


if __name__ == "__main__":
    main()
