"""Runs .tile programs on every back end and compares their results with NumPy's."""

import sys
from pathlib import Path

# Where the package `tilec` is, unless PYTHONPATH has it: in the usual build, or in the bundle.
_ROOT = Path(__file__).resolve().parents[3]
sys.path += [str(_ROOT / "build/python"), str(_ROOT)]
