# shellcheck shell=bash
# What the checks of the `fsp` tool share. Source it.

programs=${PROGRAMS:-$PWD/target/release}
fsp=$programs/fsp
work=$(mktemp -d)

stop_jobs() {
    jobs -p | xargs -r kill -KILL 2>/dev/null || true
    wait 2>/dev/null || true
    rm -rf "$work"
}
trap stop_jobs EXIT

fail() {
    echo "FAILED: $*" >&2
    tail -n 30 "$work"/*.log >&2 || true
    exit 1
}

# await SECONDS COMMAND...: repeats the command until it succeeds.
await() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*"
        sleep 0.05
    done
}

# address_in LOG: the address that a listener or a proxy has logged.
address_in() {
    await 20 grep -qs 'listening on' "$1"
    sed -n 's/.*listening on \([^ ]*\).*/\1/p' "$1"
}

has_ended() { ! kill -0 "$1" 2>/dev/null; }

# finish PID: waits a bounded time for a job, and returns its exit status.
finish() {
    await 180 has_ended "$1"
    wait "$1"
}

holds_at_least() { (($(stat -c %s "$1") >= $2)); }
