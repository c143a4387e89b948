#!/usr/bin/env python3
"""The two things that a backend does: it signs tickets, and it takes in results.

    pip install PyJWT
    matchmaker.py --secret-file ticket.secret --webhook-secret-file webhook.secret --relay HOST:PORT

POST /join gives the next free seat's ticket. POST /results is the relay's webhook. A real backend
would know its players, and keep its results in a database.
"""

import argparse
import base64
import hmac
import json
import ssl
import sys
import time
import uuid
from collections.abc import Iterator
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import jwt

TICKET_SECONDS = 120
CLOCK_SKEW_SECONDS = 300
LONGEST_BODY = 4 << 20


def read_secret(path: str) -> bytes:
    return Path(path).read_text(encoding="utf-8-sig").strip().encode()


def free_seats(seats: int) -> Iterator[dict[str, object]]:
    """Fills one match after another."""
    while True:
        match = str(uuid.uuid4())
        for seat in range(seats):
            yield {"match": match, "seats": seats, "seat": seat}


def sign_ticket(secret: bytes, seat: dict[str, object], relays: list[str]) -> str:
    claims = {**seat, "relays": relays, "exp": int(time.time()) + TICKET_SECONDS}
    return jwt.encode(claims, secret, algorithm="HS256")


def is_from_relay(secret: bytes, headers: Message, body: bytes) -> bool:
    stamp = headers.get("webhook-timestamp", "")
    if not stamp.isdecimal() or abs(time.time() - float(stamp)) > CLOCK_SKEW_SECONDS:
        return False
    signed = f"{headers['webhook-id']}.{stamp}.".encode() + body
    expected = b"v1," + base64.b64encode(hmac.digest(secret, signed, "sha256"))
    given = headers.get("webhook-signature", "").encode().split()
    return any(hmac.compare_digest(signature, expected) for signature in given)


def handler(options: argparse.Namespace) -> type[BaseHTTPRequestHandler]:
    seats = free_seats(options.seats)
    seen: set[str] = set()

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_POST(self) -> None:
            length = self.headers.get("content-length", "0")
            if not length.isdecimal() or float(length) > LONGEST_BODY:
                return self.answer(HTTPStatus.BAD_REQUEST, "bad content-length")
            body = self.rfile.read(int(length))
            if self.path == "/join":
                ticket = sign_ticket(options.secret_file, next(seats), options.relay)
                return self.answer(HTTPStatus.OK, ticket)
            if self.path != "/results":
                return self.answer(HTTPStatus.NOT_FOUND, "there are /join and /results")
            if not is_from_relay(options.webhook_secret_file, self.headers, body):
                return self.answer(HTTPStatus.UNAUTHORIZED, "bad signature")
            # The relay repeats a result until it hears a 2xx, so one may come twice.
            result = json.loads(body)
            if result["id"] not in seen:
                seen.add(result["id"])
                print(json.dumps(result), flush=True)
            return self.answer(HTTPStatus.OK, "ok")

        def answer(self, status: HTTPStatus, text: str) -> None:
            body = f"{text}\n".encode()
            self.send_response(status)
            self.send_header("content-type", "text/plain")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    return Handler


def main() -> None:
    parser = argparse.ArgumentParser(description="Signs tickets, and prints each result once.")
    parser.add_argument("--secret-file", type=read_secret, required=True)
    parser.add_argument("--webhook-secret-file", type=read_secret, required=True)
    parser.add_argument("--relay", nargs="+", required=True, metavar="HOST:PORT")
    parser.add_argument("--seats", type=int, default=2, choices=range(1, 129), metavar="N")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--tls", nargs=2, metavar=("CERTIFICATE", "KEY"))
    try:
        options = parser.parse_args()
        server = HTTPServer((options.host, options.port), handler(options))
        if options.tls:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(*options.tls)
            server.socket = tls.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
    except OSError as error:
        sys.exit(f"error: {error}")
    print(f"matchmaker listening on {options.host}:{server.server_port}", file=sys.stderr)
    server.serve_forever()


if __name__ == "__main__":
    main()
