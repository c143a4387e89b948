# shellcheck shell=bash
# Builds for Windows and ARM on x86-64 Debian. Source it.

cross_targets=(x86_64-pc-windows-gnu aarch64-unknown-linux-gnu)
cross_toolchain=${TMPDIR:-/tmp}/rust-cross

debian() {
    dpkg -s "$@" >/dev/null 2>&1 || {
        apt-get update -qq && apt-get install -y -qq --no-install-recommends "$@" >/dev/null
    }
}

install_cross_tools() {
    debian gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-mingw-w64-x86-64-win32
    local version=1.93.1 rustlib=$cross_toolchain/lib/rustlib part
    local startup=$rustlib/x86_64-pc-windows-gnu/lib
    [[ ! -f $startup/rsend.o ]] || return 0
    micromamba create -y -q -p "$cross_toolchain" -c conda-forge \
        {rust,rust-src,rust-std-aarch64-unknown-linux-gnu}="$version"
    # conda-forge has no standard library for this target. Cargo builds it, but for these two objects.
    mkdir -p "$startup"
    for part in rsbegin rsend; do
        RUSTC_BOOTSTRAP=1 "$cross_toolchain/bin/rustc" --target x86_64-pc-windows-gnu -O --emit obj \
            --cap-lints allow "$rustlib/src/rust/library/rtstartup/$part.rs" -o "$startup/$part.o"
    done
}

# for_target TARGET COMMAND...: runs a command that builds for TARGET. One of cross_targets gets the
# tools above; any other is left to the machine's own toolchain.
for_target() (
    if [[ " ${cross_targets[*]} " == *" $1 "* && $(uname -sm) == "Linux x86_64" ]]; then
        install_cross_tools
        export RUSTC=$cross_toolchain/bin/rustc PATH=$cross_toolchain/bin:$PATH
        export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}/cross
        export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=/usr/bin/cc
        export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
        [[ $1 != *-windows-* ]] || export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind
    fi
    "${@:2}"
)
