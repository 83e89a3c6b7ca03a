"""The differential tests' command line; see `--help` and docs/testing.md."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    root = Path(__file__).resolve().parents[2]
    sys.path.append(str(root / "test/execute"))
    sys.stdout.reconfigure(line_buffering=True)

    from fuzzer.main import main

    sys.exit(main())
