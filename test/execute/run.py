"""The executed tests' command line; see `--help` and docs/testing.md."""

import os
import sys

if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the workers fill the cores
    sys.stdout.reconfigure(line_buffering=True)

    from harness.main import main

    sys.exit(main())
