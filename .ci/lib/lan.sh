# Machines on a made-up LAN, for the checks that send mDNS. Nothing of theirs can leave it.
# shellcheck shell=bash

source .ci/lib/fsp.sh

machines=()
clean_up() {
    # Asked nicely, an X server removes its socket.
    jobs -p | xargs -r kill 2>/dev/null || true
    sleep 0.5
    stop_jobs
    for name in "${machines[@]}"; do ip netns delete "$name-$$"; done
}
trap clean_up EXIT

# needs PACKAGE...
needs() {
    dpkg -s "$@" >/dev/null 2>&1 || { apt-get update -qq && apt-get install -y -qq "$@" >/dev/null; }
}

# machine NAME...: each is a network namespace, called NAME-$$.
machine() {
    for name; do
        ip netns add "$name-$$"
        machines+=("$name")
        ip -n "$name-$$" link set lo up
    done
}

# switch NAME: a bridge, in a namespace of its own.
switch() {
    machine "$1"
    ip -n "$1-$$" link add bridge0 up type bridge mcast_snooping 0
}

# plug MACHINE SWITCH [ADDRESS]: without an address, the adapter has only a link-local IPv6 one.
plug() {
    ip -n "$1-$$" link add "$2" type veth peer name "$1" netns "$2-$$"
    ip -n "$2-$$" link set "$1" master bridge0 up
    ip -n "$1-$$" link set "$2" addrgenmode none up
    ip -n "$1-$$" address add "fe80::$(printf %x:%x $RANDOM $RANDOM)/64" dev "$2" nodad
    [[ -z ${3:-} ]] || ip -n "$1-$$" address add "$3" dev "$2" nodad 2>/dev/null
}

# says NAME PATTERN [TIMES]: whether NAME.log has that line, so many times.
says() {
    [[ -f $work/$1.log ]] && (($(grep -Ec "$2" "$work/$1.log") >= ${3:-1}))
}
