# shellcheck shell=bash
# What the tests of each way to install Weft share. Their one argument is the build folder.
set -euo pipefail

source=$(realpath "$(dirname "$0")/../..")
build=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

needs() {
    for program; do
        command -v "$program" >/dev/null && continue
        echo "$program is missing; scripts/test installs it"
        if [ -n "${CI-}" ]; then exit 1; else exit 77; fi
    done
}

# Runs the main job with the Weft in a prefix. Where this user may mount, it sees no checkout, build or cache.
try_prefix() {
    cp "$source"/tests/packaging/main-job "$source"/tests/support/with-mpi .
    local hidden=("$build" "$source" "$("$source/scripts/setup" --print-cache)") apart=()
    # shellcheck disable=SC2016  # they are the inner shell's
    local hide='for folder in "$1" "$2" "$3"; do mount -t tmpfs none "$folder"; done; shift 3; exec "$@"'
    if unshare --map-root-user --mount true 2>/dev/null; then
        apart=(unshare --map-root-user --mount sh -ec "$hide" sh "${hidden[@]}")
    fi
    "${apart[@]}" ./with-mpi ./main-job "$@"
}
