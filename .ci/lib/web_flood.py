"""Opens 1,000 sockets that do not play to a relay on loopback, and waits until it has closed each.

Usage: web_flood.py PORT
"""

import asyncio
import os
import resource
import socket
import sys
import time
from collections.abc import Awaitable, Callable

EACH = 200
PATIENCE = 15
REQUEST = (
    b"GET / HTTP/1.1\r\nHost: relay\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)
# The relay answers FSP's probe with one of the same length.
PROBE = b"\xf0" * 1200
TCP_ESTABLISHED = 1

Behaviour = Callable[[socket.socket], Awaitable[None]]


def message(payload: bytes) -> bytes:
    """A binary message of 126 bytes or more, under a mask of zeros."""
    return b"\x82\xfe" + len(payload).to_bytes(2, "big") + bytes(4) + payload


async def send(sock: socket.socket, data: bytes) -> None:
    await asyncio.get_running_loop().sock_sendall(sock, data)


async def silent(_: socket.socket) -> None:
    pass


async def junk_bytes(sock: socket.socket) -> None:
    await send(sock, os.urandom(20_000))


async def silent_websocket(sock: socket.socket) -> None:
    await send(sock, REQUEST)
    answer = await asyncio.get_running_loop().sock_recv(sock, 1000)
    assert answer.startswith(b"HTTP/1.1 101"), answer


async def junk_messages(sock: socket.socket) -> None:
    await silent_websocket(sock)
    while True:
        await send(sock, b"".join(message(os.urandom(200)) for _ in range(50)))
        await asyncio.sleep(0.1)


async def never_reading(sock: socket.socket) -> None:
    await silent_websocket(sock)
    while True:
        await send(sock, message(PROBE) * 20)
        await asyncio.sleep(0.1)


async def lifetime(port: int, source: str, behaviour: Behaviour) -> float:
    with socket.socket() as sock:
        sock.setblocking(False)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 16_384)
        sock.bind((source, 0))
        await asyncio.get_running_loop().sock_connect(sock, ("127.0.0.1", port))
        start = time.monotonic()
        try:
            await behaviour(sock)
        except ConnectionError:
            pass
        while sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0] == TCP_ESTABLISHED:
            await asyncio.sleep(0.2)
        return time.monotonic() - start


async def main(port: int) -> None:
    behaviours = [silent, junk_bytes, silent_websocket, junk_messages, never_reading]
    groups = [
        asyncio.gather(*(lifetime(port, f"127.0.0.{2 + index}", behaviour) for _ in range(EACH)))
        for index, behaviour in enumerate(behaviours)
    ]
    lifetimes = await asyncio.wait_for(asyncio.gather(*groups), PATIENCE)
    for behaviour, times in zip(behaviours, lifetimes, strict=True):
        print(f"{EACH} {behaviour.__name__}: closed after {min(times):.1f} to {max(times):.1f} s")


_, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
asyncio.run(main(int(sys.argv[1])))
