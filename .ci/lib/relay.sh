# shellcheck shell=bash
# What the checks of the relay program share. Source it.
source .ci/lib/fsp.sh

data=${DATA:-../shared/data}
tools=${TMPDIR:-/tmp}/relay-tools
export XDG_STATE_HOME=$work/state
unset STATE_DIRECTORY
(umask 077 && head -c 32 /dev/urandom | base64 >"$work/ticket.secret")

# conda_tools NAME PACKAGE...: puts programs from conda-forge on the path.
conda_tools() {
    [[ -d $tools/$1/bin ]] || micromamba create -y -q -p "$tools/$1" -c conda-forge "${@:2}"
    PATH=$tools/$1/bin:$PATH
}

python_tools() {
    [[ -d $tools/python ]] || python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install -q --disable-pip-version-check "$@"
    PATH=$tools/python/bin:$PATH
}

# logged_address WHO LOG: the address in the line "WHO listening on ADDRESS".
logged_address() {
    await 20 grep -qs "$1 listening on" "$2"
    sed -n "s/.*$1 listening on \([^ \"]*\).*/\1/p" "$2"
}

# serve FLAG...: starts a relay on loopback, and sets relay_pid, relay and admin.
serve() {
    rm -f "$work/relay.log"
    "$programs/relay-server" serve --listen 127.0.0.1:0 --admin 127.0.0.1:0 \
        --secret-file "$work/ticket.secret" "$@" >"$work/results" 2>"$work/relay.log" &
    relay_pid=$!
    relay=$(logged_address relay "$work/relay.log")
    admin=$(logged_address admin "$work/relay.log")
}

# play FLAG...: has bots play on that relay.
play() {
    timeout 120 "$programs/bots" --relay "$relay" --secret-file "$work/ticket.secret" "$@" \
        >"$work/bots.log" 2>&1 || fail "the bots did not play cleanly"
}

stop_relay() {
    kill -TERM "$relay_pid"
    finish "$relay_pid" || fail "the relay did not exit cleanly"
}

free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}
