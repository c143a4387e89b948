#!/usr/bin/env python3
"""The two things that a backend does: it signs tickets, and it takes in results.

    pip install PyJWT standardwebhooks
    matchmaker.py --secret-file ticket.secret --webhook-secret-file webhook.secret --relay HOST:PORT

POST /join gives the next free seat's ticket. POST /results is the relay's webhook. A real backend
would know its players, and would store a result's id in the transaction that pays for it.
"""

import argparse
import json
import ssl
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import jwt
from standardwebhooks import Webhook, WebhookVerificationError

TICKET_SECONDS = 120
LONGEST_BODY = 16 << 20
SHORTEST_SECRET = 32


def read_secret(path: str) -> str:
    """With an empty one, anyone could sign a result."""
    secret = Path(path).read_text("utf-8-sig").strip()
    if len(secret) < SHORTEST_SECRET or len(secret.splitlines()) > 1:
        raise argparse.ArgumentTypeError(
            f"it must hold one line of {SHORTEST_SECRET} bytes or more"
        )
    return secret


def free_seats(seats: int) -> Iterator[dict[str, object]]:
    """Fills one match after another."""
    while True:
        match = str(uuid.uuid4())
        for seat in range(seats):
            yield {"match": match, "seats": seats, "seat": seat}


def sign_ticket(options: argparse.Namespace, seat: dict[str, object]) -> str:
    secret, kid = options.secret_file, options.kid
    claims = {**seat, "relays": options.relay, "exp": int(time.time()) + TICKET_SECONDS}
    if options.web:
        claims["web"] = options.web
    claims["jti"] = uuid.uuid4().hex  # or spectators, who have no seat, would share a key
    return jwt.encode(claims, secret, algorithm="HS256", headers={"kid": kid} if kid else None)


def handler(options: argparse.Namespace) -> type[BaseHTTPRequestHandler]:
    seats = free_seats(options.seats)
    secret = options.webhook_secret_file
    # The library decodes a str, and takes bytes as they are.
    webhook = Webhook(secret if secret.startswith("whsec_") else secret.encode())
    settled: set[str] = set()
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_POST(self) -> None:
            length = self.headers.get("content-length", "0")
            if not length.isdecimal() or float(length) > LONGEST_BODY:
                return self.answer(HTTPStatus.BAD_REQUEST, "bad content-length")
            body = self.rfile.read(int(length))
            if self.path == "/join":
                with lock:
                    seat = next(seats)
                ticket = sign_ticket(options, seat)
                return self.answer(HTTPStatus.OK, ticket)
            if self.path != "/results":
                return self.answer(HTTPStatus.NOT_FOUND, "there are /join and /results")
            try:
                result = webhook.verify(body, dict(self.headers))
            except WebhookVerificationError:
                return self.answer(HTTPStatus.UNAUTHORIZED, "bad signature")
            with lock:
                # `unknown` settles nothing, and any result may come more than once.
                if result["status"] != "unknown" and result["id"] not in settled:
                    print(json.dumps(result), flush=True)
                    settled.add(result["id"])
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
    parser = argparse.ArgumentParser(
        description="Signs tickets, and prints each final result once."
    )
    parser.add_argument("--secret-file", type=read_secret, required=True)
    parser.add_argument("--kid", help="the name that the relays have for that secret")
    parser.add_argument("--webhook-secret-file", type=read_secret, required=True)
    parser.add_argument("--relay", nargs="+", required=True, metavar="HOST:PORT")
    parser.add_argument("--web", nargs="+", metavar="URL", help="one for each relay")
    parser.add_argument("--seats", type=int, default=2, choices=range(1, 129), metavar="N")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--tls", nargs=2, metavar=("CERTIFICATE", "KEY"))
    try:
        options = parser.parse_args()
        server = ThreadingHTTPServer((options.host, options.port), handler(options))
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
