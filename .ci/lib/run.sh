# shellcheck shell=bash
# What .ci/run and .ci/soak share. Source it.

command -v cc >/dev/null || { apt-get update -qq && apt-get install -y -qq gcc libc6-dev; }
cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
cargo clippy --version >/dev/null 2>&1 || rustup component add clippy

step() {
    echo "== $* (at $SECONDS s)"
    "$@"
}

# run_scripts PROFILE FOLDER NAME...: builds the programs, runs those scripts, and names the ones that failed.
run_scripts() {
    local profile=$1 folder=$2 name failed=()
    shift 2
    for name; do
        [[ -f $folder/$name ]] || { echo "there is no \"$name\"; there are: $(ls "$folder" | xargs)" >&2 && exit 2; }
    done
    step cargo build --profile "$profile" --workspace --bins --examples --locked
    export PROGRAMS=$PWD/target/${profile/#test/debug}
    for name; do
        step "$folder/$name" || failed+=("$name")
    done
    ((${#failed[@]} == 0)) || { echo "failed: ${failed[*]}" >&2 && exit 1; }
}
