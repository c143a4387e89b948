# shellcheck shell=bash
# What .ci/run and .ci/soak share. Source it.

command -v cc >/dev/null || { apt-get update -qq && apt-get install -y -qq gcc libc6-dev; }
cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
cargo clippy --version >/dev/null 2>&1 || rustup component add clippy

step() {
    echo "== $* (at $SECONDS s)"
    "$@"
}

# run_scripts FOLDER NAME...: builds the programs, runs those scripts, and names the ones that failed.
run_scripts() {
    local folder=$1 name failed=()
    shift
    for name; do
        [[ -f $folder/$name ]] || { echo "there is no \"$name\"; there are: $(ls "$folder" | xargs)" >&2 && exit 2; }
    done
    step cargo build --release --workspace --locked
    for name; do
        step "$folder/$name" || failed+=("$name")
    done
    ((${#failed[@]} == 0)) || { echo "failed: ${failed[*]}" >&2 && exit 1; }
}
