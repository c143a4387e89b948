"""Relays are killed with SIGKILL, or drained with SIGTERM, in the middle of real matches."""

import time
from typing import Any

from processes import MATCHES, Bots, Relay, Stage, each_bot, run, timed

SCRIPT = (MATCHES / "wc3-5v5-custom.csv").resolve()
SECONDS = 40
PLAY = ["--script", SCRIPT, "--seconds", SECONDS, "--link", "lte"]
LIMIT_MS = 2500


def conclude(bots: Bots, last: Relay, moves: int) -> list[dict[str, Any]]:
    """Checks that seats, replay and result are whole, and gives each seat's figures."""
    seats = each_bot(bots.finish())
    log = bots.executed(SCRIPT, SECONDS, len(seats))
    assert all(seat["moves"] >= moves and seat["drops"] == 0 for seat in seats), seats
    last.stop()
    assert last.export() == log, "the last relay's replay is not the whole match"
    assert [result["status"] for result in last.results()] == ["agreed"]
    return seats


def longest_gap(seats: list[dict[str, Any]], limit_ms: int = LIMIT_MS) -> str:
    gap = max(seat["worst_gap_ms"] for seat in seats)
    return timed("the worst seat's gap between frames", gap, limit_ms)


def time_from_start(seats: list[dict[str, Any]], relay: Relay, limit_ms: int = LIMIT_MS) -> str:
    def resumed(seat: dict[str, Any]) -> float:
        ends = [freeze["until_unix_ms"] - relay.started_ms for freeze in seat["freezes"]]
        return float(min(end for end in ends if end > 0))

    worst = max(map(resumed, seats))
    return timed("from the relay's start to the worst seat's frames", worst, limit_ms)


def through_kill(stage: Stage, restart: bool, *options: object, expired: bool = False) -> str:
    relays = [Relay(stage) for _ in range(1 if restart else 2)]
    access = stage.access(*relays)
    if expired:
        # Inside the minute of clock skew at the start, and past it at the kill.
        exp = time.time() - 50
        access = ["--ticket", *(stage.ticket(relays, seat=n, seats=10, exp=exp) for n in range(10))]
    bots = Bots(stage, *PLAY, *options, *access)
    bots.wait_until(SECONDS // 2)
    relays[0].kill()
    if not restart:
        return longest_gap(conclude(bots, relays[1], 1))
    time.sleep(3)
    again = Relay(stage, relays[0].address)
    return time_from_start(conclude(bots, again, 1), again)


def twice(stage: Stage, restart: bool) -> str:
    """The second kill comes about two seconds after the match has recovered from the first."""
    relays = [Relay(stage) for _ in range(1 if restart else 3)]
    bots = Bots(stage, *PLAY, *stage.access(*relays))
    bots.wait_until(SECONDS // 2)
    for _ in range(2):
        dead = relays.pop(0)
        dead.kill()
        if restart:
            relays.append(Relay(stage, dead.address))
        time.sleep(4)
    return longest_gap(conclude(bots, relays[0], 2))


def drain(stage: Stage) -> str:
    old, new = Relay(stage), Relay(stage)
    bots = Bots(stage, *PLAY, *stage.access(old, new))
    bots.wait_until(SECONDS // 2)
    began = time.monotonic()
    old.stop()
    took = time.monotonic() - began
    assert not old.results()
    return f"{longest_gap(conclude(bots, new, 1), 900)}; the relay exited after {took:.1f} s"


def hundred(stage: Stage, restart: bool) -> str:
    relays = [Relay(stage) for _ in range(1 if restart else 2)]
    script = ["--script", SCRIPT, "--seconds", 25]
    bots = Bots(stage, "--matches", 100, *script, *stage.access(*relays))
    bots.wait_until(12)
    relays[0].kill()
    if restart:
        time.sleep(3)
        relays.append(Relay(stage, relays[0].address))
    seats = each_bot(bots.finish())
    assert len(seats) == 1000 and all(seat["moves"] and not seat["drops"] for seat in seats)
    relays[1].stop()
    assert [result["status"] for result in relays[1].results()] == ["agreed"] * 100
    return time_from_start(seats, relays[1], 5000) if restart else longest_gap(seats, 5000)


def variants(restart: bool) -> dict[str, Any]:
    way = "restart" if restart else "second-relay"
    return {
        way: lambda stage: through_kill(stage, restart),
        f"{way}-duel": lambda stage: through_kill(stage, restart, "--players", 2),
        # With several relays, a start takes a majority of the seats.
        f"{way}-half-filled": lambda stage: through_kill(
            stage, restart, "--players", 5 if restart else 6, "--seats", 10
        ),
        f"{way}-expired": lambda stage: through_kill(stage, restart, expired=True),
        f"{way}-twice": lambda stage: twice(stage, restart),
    }


run(
    variants(restart=False) | variants(restart=True) | {"drain": drain},
    {"second-relay-100": lambda stage: hundred(stage, restart=False)},
    {"restart-100": lambda stage: hundred(stage, restart=True)},
)
