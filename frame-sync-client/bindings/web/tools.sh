# shellcheck shell=bash
# Builds Rust for browsers. Source it from the repository's root.
#
# It needs the target wasm32-unknown-unknown, and installs that with micromamba or else with rustup.
# WASM_TOOLCHAIN may name a folder whose bin/cargo and bin/rustc have it.

wasm_target=wasm32-unknown-unknown
target=${CARGO_TARGET_DIR:-$PWD/target}

cache=${XDG_CACHE_HOME:-$HOME/.cache}/frame-sync

has_wasm_target() { [[ -d $(rustc --print target-libdir --target $wasm_target) ]]; }

if [[ -z ${WASM_TOOLCHAIN:-} ]] && ! has_wasm_target; then
    if command -v micromamba >/dev/null; then
        WASM_TOOLCHAIN=$cache/rust-1.93
        [[ -d $WASM_TOOLCHAIN/lib/rustlib/$wasm_target ]] ||
            micromamba create -y -q -p "$WASM_TOOLCHAIN" -c conda-forge rust=1.93.1 rust-std-$wasm_target=1.93.1 >&2
    elif ! rustup target add $wasm_target >&2; then
        echo "Rust lacks the target $wasm_target, and rustup could not add it" >&2
        exit 1
    fi
fi

# wasm_cargo COMMAND ARGUMENT...
wasm_cargo() {
    # Messages of panics would otherwise name the builder's home folder.
    RUSTFLAGS="${RUSTFLAGS:-} --remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}/registry/src=crates" \
        PATH=${WASM_TOOLCHAIN:+$WASM_TOOLCHAIN/bin:}$PATH \
        cargo "$1" --locked --target $wasm_target --target-dir "$target/web" "${@:2}"
}

# build_wasm PACKAGE FILE FOLDER NAME: builds FILE.wasm, and leaves NAME.js and NAME_bg.wasm in FOLDER.
build_wasm() {
    local version tool
    # The program must be of the very version of the library.
    version=$(sed -n '/^name = "wasm-bindgen"$/{n;s/.*"\(.*\)"/\1/p;}' Cargo.lock)
    tool=$cache/wasm-bindgen-$version
    [[ -x $tool/bin/wasm-bindgen ]] || cargo install --quiet --debug --config profile.dev.debug=false \
        --root "$tool" --no-default-features --bin wasm-bindgen "wasm-bindgen-cli@$version"
    wasm_cargo build --profile web --package "$1"
    "$tool/bin/wasm-bindgen" --target web --omit-default-module-path --remove-name-section --remove-producers-section \
        --out-dir "$3" --out-name "$4" "$target/web/$wasm_target/web/$2.wasm"
}
