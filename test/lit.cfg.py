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

if shutil.which("ptxas"):
    config.available_features.add("ptxas")

if Path(config.build_dir, "test/runtime/libamdhip64.so.7").exists():
    config.available_features.add("hip-headers")
