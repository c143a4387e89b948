#!/usr/bin/env bash
# Compares FSP with the kernel's TCP (no Nagle) between two network namespaces, in which nftables
# drops packets at random. Needs root, iproute2, nftables and a release build of `bench`.
#
#   bench/tcp.sh [LOSS_PERCENT [SECONDS]]
set -euo pipefail

loss=${1:-5}
seconds=${2:-300}
bench=${BENCH:-target/release/bench}
if ! [[ $loss =~ ^[0-9]{1,2}$ && $seconds =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: $0 [LOSS_PERCENT (0 to 99) [SECONDS]]" >&2
    exit 2
fi
if ! [[ -x $bench ]]; then
    echo "$0: $bench is missing; run: cargo build --release -p bench" >&2
    exit 1
fi

server=bench-server-$$
client=bench-client-$$
ends=()
clean_up() {
    kill "${ends[@]}" 2>/dev/null || true
    ip netns del "$server" 2>/dev/null || true
    ip netns del "$client" 2>/dev/null || true
}
trap clean_up EXIT

ip netns add "$server"
ip netns add "$client"
ip link add wire netns "$server" type veth peer name wire netns "$client"
ip -n "$server" address add 192.0.2.1/24 dev wire
ip -n "$client" address add 192.0.2.2/24 dev wire
for namespace in "$server" "$client"; do
    ip -n "$namespace" link set wire up
    # Dropped on arrival: a drop on the way out would be reported to the sender.
    ip netns exec "$namespace" nft -f - <<RULES
table ip lossy {
    counter over_tcp {}
    counter over_fsp {}
    chain arrivals {
        type filter hook prerouting priority 0;
        meta l4proto tcp counter name over_tcp
        meta l4proto udp counter name over_fsp
        numgen random mod 100 < $loss drop
    }
}
RULES
done

start_both() {
    for flag in "" --fsp; do
        ip netns exec "$1" "$bench" tcp "$2" 192.0.2.1:7000 --seconds "$seconds" --json ${flag:+"$flag"} &
        ends+=($!)
    done
}
start_both "$server" listen
sleep 1
start_both "$client" connect
for _ in "${ends[@]}"; do
    wait -n
done
ends=()

for peer in tcp fsp; do
    for namespace in "$server" "$client"; do
        ip netns exec "$namespace" nft list counter ip lossy "over_$peer"
    done | awk -v peer="$peer" -v seconds=$((seconds + 10)) '
        $1 == "packets" { bytes += $4 }
        END { printf "{\"peer\":\"%s\",\"bytes_per_s\":%d}\n", peer, bytes / seconds }'
done
