# shellcheck shell=bash disable=SC2034
# Sourced by the other tools: which set-up road this build takes, and where its environments are.
#
#   VINFER_BUILD  the build folder (build)
#   VINFER_ROAD   conda or system; by default the build folder's, else conda if it is on the PATH
#   VINFER_GPU    cuda, for the runtimes' CUDA builds, or none; by default the build folder's
#   VINFER_HOME   where environments are installed (the user's data folder)
set -euo pipefail

fail() {
    echo "error: $*" >&2
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

cd "$(dirname "${BASH_SOURCE[0]}")/.."
build=$(realpath -m "${VINFER_BUILD:-build}")
home=${VINFER_HOME:-${XDG_DATA_HOME:-${HOME:-$(echo ~)}/.local/share}/vinfer}
export VINFER_BUILD=$build VINFER_HOME=$home

conda=$(command -v micromamba mamba conda | head -n 1 || true)
road=${VINFER_ROAD:-$(cat "$build/road" 2>/dev/null || true)}
if [[ -z $road ]]; then
    [[ $conda ]] && road=conda || road=system
fi
[[ $road == conda || $road == system ]] || fail "VINFER_ROAD is '$road', not conda or system"

gpu=${VINFER_GPU:-$(cat "$build/gpu" 2>/dev/null || echo none)}
case $gpu in
none) runtime=$home/runtime ;;
cuda) runtime=$home/runtime-cuda ;;
*) fail "GPU is '$gpu', not cuda or none; the plain build reaches every maker's GPU by Vulkan" ;;
esac

[[ $conda ]] && python=$home/dev/bin/python || python=$home/venv/bin/python

# One tool may call another for the other road, so each starts from the user's own PATH.
export VINFER_USER_PATH=${VINFER_USER_PATH:-$PATH}
PATH=$VINFER_USER_PATH:$home/clang/bin
# ffmpeg and ffprobe must be those of the libraries that vinfer is built with.
if [[ $road == conda ]]; then
    PATH=$runtime/bin:$home/toolchain/bin:$PATH
fi
