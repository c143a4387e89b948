# shellcheck shell=bash disable=SC2034,SC2154
# What the scripts that package the library share. Set `here` to their folder, and source it.

host=$(rustc -vV | sed -n 's/^host: //p')
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$here/../../Cargo.toml" | head -n 1)
profile=${PROFILE:-release}
features=(--features lan-host)
[[ -z ${FEATURES+set} ]] || features=(--no-default-features --features "$FEATURES")

# build_library TARGET [ARGUMENT...], where the arguments are for `cargo rustc`.
build_library() {
    local cross=()
    [[ $1 == "$host" ]] || cross=(--target "$1")
    cargo rustc --manifest-path "$here/Cargo.toml" --lib --profile "$profile" ${cross[@]+"${cross[@]}"} \
        "${features[@]}" "${@:2}"
}

# output_of TARGET: the folder that holds what was built for it.
output_of() {
    local folder=${CARGO_TARGET_DIR:-$here/../../target}
    [[ $1 == "$host" ]] || folder=$folder/$1
    echo "$folder/${profile/#dev/debug}"
}
