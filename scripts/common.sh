# Sourced by the other scripts: moves to the repository root and says where the tools are.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tilec

if [[ -z ${TILE_TOOLCHAIN:-} ]]; then
  system=$(source /etc/os-release 2>/dev/null && echo "$ID ${VERSION_ID:-}") || true
  [[ $system == "debian 12" ]] && TILE_TOOLCHAIN=debian || TILE_TOOLCHAIN=conda
fi
case $TILE_TOOLCHAIN in
  debian)
    llvm=/usr/lib/llvm-22
    python=/usr/bin/python3
    venv=$cache/venv
    ;;
  conda)
    llvm=$cache/conda
    python=$llvm/bin/python3
    venv=$llvm/venv
    PATH=$llvm/bin:$PATH
    ;;
  *)
    echo "error: TILE_TOOLCHAIN is '$TILE_TOOLCHAIN', but must be debian or conda" >&2
    exit 1
    ;;
esac

# What ccache needs in order to cache objects that use a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime

# Prints the program that can install $1 from conda-forge, or fails.
find_conda() {
  local conda
  conda=$(type -P micromamba mamba conda | head -1) || true
  conda=${conda:-${MAMBA_EXE:-${CONDA_EXE:-}}}
  if [[ -z $conda ]]; then
    echo "error: $1 comes from conda-forge here; install micromamba, mamba or conda" >&2
    return 1
  fi
  echo "$conda"
}
