# Sourced by the other scripts: moves to the repository root and says where the tools are.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

llvm=/usr/lib/llvm-22
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tilec
venv=$cache/venv

# What ccache needs in order to cache objects that use a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
