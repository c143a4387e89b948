#!/usr/bin/env python3
"""Runs `bench carriers` in a network namespace of its own, with a TUN device as its standard input.

Needs root, iproute2 and a release build of `bench`, or the one that BENCH names. Arguments are passed on.
"""

import fcntl
import os
import struct
import subprocess
import sys

TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x0001, 0x1000
INSIDE = "--inside-namespace"

if sys.argv[1:2] != [INSIDE]:
    os.execvp("unshare", ["unshare", "--net", sys.executable, __file__, INSIDE, *sys.argv[1:]])

device = os.open("/dev/net/tun", os.O_RDWR)
fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", b"mirror", IFF_TUN | IFF_NO_PI))
for command in [
    "link set lo up",
    "address add 192.0.2.1 peer 192.0.2.2 dev mirror",
    "link set mirror up",
]:
    subprocess.run(["ip", *command.split()], check=True)
os.dup2(device, 0)
bench = os.environ.get("BENCH", "target/release/bench")
os.execv(bench, [bench, "carriers", *sys.argv[2:]])
