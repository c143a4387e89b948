"""Matches between bots and a relay in another process."""

import time
from functools import partial

import jwt
from processes import MATCHES, Bots, Relay, Stage, each_bot, run, timed


def recorded(name: str, stage: Stage) -> str:
    relay, script = Relay(stage), (MATCHES / f"{name}.csv").resolve()
    bots = Bots(stage, "--script", script, "--seconds", 60, "--link", "lte", *stage.access(relay))
    seats = each_bot(bots.finish())
    log = bots.executed(script, 60, len(seats))
    assert not any(seat["drops"] for seat in seats)
    relay.stop()
    assert relay.export() == log, "the relay's replay holds other commands"
    assert [result["status"] for result in relay.results()] == ["agreed"]
    p50, p99 = (max(seat[f"delay_p{p}_ms"] or 0 for seat in seats) for p in (50, 99))
    return f"{len(log.splitlines()) - 1} commands; worst seat's delay p50 {p50} ms, p99 {p99} ms"


def tickets(stage: Stage) -> str:
    """PyJWT signs every ticket here, and each seat is a process of its own."""
    relay = Relay(stage)
    sign = partial(stage.ticket, [relay], seats=2, build="1.4")
    first = Bots(stage, "--ticket", sign(seat=0), "--seconds", 2)
    time.sleep(2)
    claims = jwt.decode(sign(seat=1), options={"verify_signature": False})
    slowest = 0.0
    for ticket, words in [
        (sign(seat=1, key="another secret, of thirty-two bytes or more"), "wrong key"),
        (sign(seat=1, exp=time.time() - 250), "expired 4 min ago"),
        (jwt.encode(claims, "", algorithm="none"), '`alg` is "none"'),
        (sign(seat=2), "seat 2 is out of range"),
        (sign(seat=1, build="1.5"), '`build` is "1.5"'),
    ]:
        began = time.monotonic()
        refused = Bots(stage, "--ticket", ticket)
        refused.finish(status=1)
        slowest = max(slowest, time.monotonic() - began)
        assert words in refused.log(), refused.log()
    second = Bots(stage, "--ticket", f" {sign(seat=1)}\r\n", "--seconds", 2)
    assert (
        len({bot["checksum"] for bots in (first, second) for bot in each_bot(bots.finish())}) == 1
    )
    return timed("two join; five bad ones name their faults, the slowest in", slowest * 1000, 3000)


def desync(stage: Stage) -> str:
    common = ("--link", "lte", "--desync")
    five = Bots(stage, "--players", 5, "--ballast", 100_000, *common, "2@100")
    duel = Bots(stage, "--players", 2, *common, "1@100")
    refereed = Bots(stage, "--players", 2, "--referee", *common, "1@100")
    for bots, status, kind, seats in [
        (five, 0, "diverged", [2]),
        (duel, 1, "disputed", [0, 1]),
        (refereed, 0, "diverged", [1]),
    ]:
        [match] = bots.finish(status)["matches"]
        assert match["verdicts"] == [{"kind": kind, "seats": seats, "frame": 105}], match
        assert len({bot["checksum"] for bot in match["bots"]}) == 1 + status
    return "one of five is named and repaired; a duel is disputed, unless it has a referee"


def crowd(stage: Stage) -> str:
    relay = Relay(stage)
    bots = Bots(stage, "--matches", 100, "--players", 10, "--seconds", 60, *stage.access(relay))
    seats = each_bot(bots.finish())
    assert len(seats) == 1000 and not any(seat["drops"] or seat["moves"] for seat in seats)
    relay.stop()
    assert [result["status"] for result in relay.results()] == ["agreed"] * 100
    p99, gap = (max(seat[key] for seat in seats) for key in ("delay_p99_ms", "worst_gap_ms"))
    sent = sum(seat["commands_sent"] for seat in seats)
    return f"{sent} commands; worst seat's delay p99 {p99} ms, longest gap {gap} ms"


NAMES = ["wc3-1v1", "wc3-5v5-custom", "aoe2-1v1", "melee-1v1-pad"]
run(
    {name: partial(recorded, name) for name in NAMES} | {"tickets": tickets, "desync": desync},
    {"crowd": crowd},
)
