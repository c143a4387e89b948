"""Runs relay-server and bots as separate processes on loopback, for the checks beside this file."""

from __future__ import annotations

import contextlib
import csv
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jwt

PROGRAMS = Path(os.environ.get("PROGRAMS", "target/release"))
MATCHES = Path(os.environ.get("DATA", "../shared/data")) / "matches"


def timed(what: str, ms: float, limit_ms: int) -> str:
    """Reports a time. A busy machine can miss any, so only `--check` makes that a failure."""
    verdict = f"{what}: {ms:.0f} ms ({'met' if ms <= limit_ms else 'MISSED'}: at most {limit_ms})"
    assert ms <= limit_ms or "--check" not in sys.argv, verdict
    return verdict


def wait_for(log: Path, pattern: str, seconds: float = 90) -> re.Match[str]:
    deadline = time.monotonic() + seconds
    while not (found := re.search(pattern, log.read_text(), re.MULTILINE)):
        assert time.monotonic() < deadline, f"no {pattern!r} in:\n{log.read_text()}"
        time.sleep(0.02)
    return found


class Stage:
    """A directory, a secret, and the processes that use them. Leaving it ends them all."""

    def __init__(self) -> None:
        self._directory = tempfile.TemporaryDirectory()
        self.path = Path(self._directory.name)
        self.secret = secrets.token_hex(32)
        self.secret_file = self.path / "ticket.secret"
        # As Notepad saves it.
        self.secret_file.write_bytes(f"\ufeff{self.secret} \r\n\r\n".encode())
        self._processes: list[subprocess.Popen[bytes]] = []

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.wait()
        self._directory.cleanup()

    def start(self, program: str, *arguments: object) -> tuple[subprocess.Popen[bytes], Path]:
        """Gives the process, and its own directory with the files `out` and `log`."""
        home = Path(tempfile.mkdtemp(dir=self.path))
        command = [str(PROGRAMS.resolve() / program), *map(str, arguments)]
        variables = os.environ | {"STATE_DIRECTORY": str(self.path / "state")}
        with (home / "out").open("wb") as out, (home / "log").open("wb") as log:
            process = subprocess.Popen(command, stdout=out, stderr=log, cwd=home, env=variables)
        self._processes.append(process)
        return process, home

    def ticket(self, relays: Iterable[Relay], key: str | None = None, **claims: object) -> str:
        usual = {"match": "m", "relays": [r.address for r in relays], "exp": time.time() + 600}
        return jwt.encode(usual | claims, key or self.secret, algorithm="HS256")

    def access(self, *relays: Relay) -> list[object]:
        return ["--secret-file", self.secret_file, "--relay", *(r.address for r in relays)]


class Relay:
    def __init__(self, stage: Stage, address: str = "127.0.0.1:0", *flags: object) -> None:
        self.started_ms = time.time() * 1000
        self.process, self.home = stage.start(
            *("relay-server", "serve", "--listen", address, "--workers", 1),
            *("--secret-file", stage.secret_file, "--record", "replays", *flags),
        )
        self.address = wait_for(self.home / "log", r"relay listening on (\S+)")[1]

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        self.process.terminate()
        assert self.process.wait(60) == 0, (self.home / "log").read_text()

    def results(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in (self.home / "out").read_text().splitlines()]

    def export(self) -> str:
        """The commands of the one match that it recorded."""
        [replay] = (self.home / "replays").iterdir()
        command = [str(PROGRAMS / "relay-server"), "replay", "export", str(replay)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class Bots:
    def __init__(self, stage: Stage, *arguments: object) -> None:
        self.process, self.home = stage.start("bots", "--json", "--out", ".", *arguments)

    def wait_until(self, second: int) -> None:
        """Waits until every match has run that long."""
        later = "|".join(map(str, range(second, second + 20)))
        wait_for(self.home / "log", rf"^({later}) of \d+ s")

    def finish(self, status: int = 0) -> dict[str, Any]:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(150)
        actual = self.process.returncode
        assert actual == status, f"bots exited {actual}:\n{self.log()[-3000:]}"
        report: dict[str, Any] = json.loads((self.home / "out").read_text() or "{}")
        return report

    def log(self) -> str:
        return (self.home / "log").read_text()

    def executed(self, script: Path, seconds: int, players: int) -> str:
        """The one log of all seats, checked to hold each player's rows once and in order."""
        logs = [(self.home / f"seat-{seat}.csv").read_text() for seat in range(players)]
        assert len(set(logs)) == 1, "the seats executed different commands"

        def by_player(rows: Iterable[dict[str, str]]) -> list[tuple[int, str]]:
            pairs = [(int(row["player"]), row["payload_hex"]) for row in rows]
            return sorted((pair for pair in pairs if pair[0] < players), key=lambda pair: pair[0])

        rows = csv.DictReader(script.read_text().splitlines())
        given = by_player(row for row in rows if int(row["time_ms"]) < seconds * 1000)
        assert given and by_player(csv.DictReader(logs[0].splitlines())) == given
        return logs[0]


def each_bot(report: dict[str, Any]) -> list[dict[str, Any]]:
    return [bot for match in report["matches"] for bot in match["bots"]]


Scenario = Callable[[Stage], str]


def run(*rounds: dict[str, Scenario]) -> None:
    """Runs the scenarios of each round at once. The command line may name those to run.

    Only the first round runs by default: the later ones need two idle cores to keep their times.
    """

    def attempt(name: str, scenario: Scenario) -> bool:
        stage = Stage()
        try:
            print(f"{name}: {scenario(stage)}", flush=True)
        except (AssertionError, OSError, subprocess.SubprocessError):
            print(f"{name}: FAILED\n{traceback.format_exc()}", flush=True)
            return False
        finally:
            stage.close()
        return True

    wanted = set(sys.argv[1:]) - {"--check"} or set(rounds[0])
    passed: list[bool] = []
    for scenarios in rounds:
        names = [name for name in scenarios if name in wanted]
        with ThreadPoolExecutor(len(scenarios)) as pool:
            passed += pool.map(attempt, names, [scenarios[name] for name in names])
    assert len(passed) == len(wanted), f"not all of {wanted} are scenarios"
    sys.exit(0 if all(passed) else 1)
