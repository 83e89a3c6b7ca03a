"""How lit finds and runs the tests. CMake fills in the paths through lit.site.cfg.py.in."""

import os
import shutil
from pathlib import Path

import lit.formats

tests = Path(__file__).parent

config.name = "tilec"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".tile", ".mlir", ".test", ".py"]
config.excludes = ["Inputs", "harness", "fuzzer", "__pycache__", "lit.cfg.py", "run.py"]
config.test_source_root = str(tests)
config.test_exec_root = f"{config.build_dir}/test"

# conda-forge keeps FileCheck and its kin in libexec.
llvm_tools = [config.llvm_tools_dir, f"{config.llvm_tools_dir}/../libexec/llvm"]
config.environment["PATH"] = os.pathsep.join(
    [f"{config.build_dir}/bin", *llvm_tools, os.environ["PATH"]]
)
config.substitutions += [
    ("%python", config.python),
    ("%root", str(tests.parent)),
    ("%build", config.build_dir),
    ("%execute", f"{config.python} {tests}/execute/run.py -j1 --build {config.build_dir}"),
    ("%differential", f"{config.python} {tests}/differential/run.py --build {config.build_dir}"),
]

config.environment["PYTHONPATH"] = f"{config.build_dir}/python"
config.environment["TILEC_CACHE"] = f"{config.build_dir}/test/compiled"

for program in ("ptxas", "cargo"):
    if shutil.which(program):
        config.available_features.add(program)

nvcc = shutil.which("nvcc") or f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin/nvcc"
toolkit = Path(nvcc).resolve().parent.parent
if (toolkit / "include/cuda.h").exists():
    config.available_features.add("cuda-headers")
    config.substitutions.append(("%cuda_headers", str(toolkit / "include")))

# See scripts/setup-torch.
if torch_python := os.environ.get("TILE_TORCH_PYTHON"):
    config.available_features.add("torch")
    config.substitutions.append(("%torch_python", torch_python))
    config.environment["TILE_TORCH_PYTHON"] = torch_python
    config.environment["TORCHINDUCTOR_CACHE_DIR"] = f"{config.build_dir}/test/inductor"

# rustup finds its toolchains through this.
config.environment["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))

if Path(config.build_dir, "test/runtime/libamdhip64.so.7").exists():
    config.available_features.add("hip-headers")
