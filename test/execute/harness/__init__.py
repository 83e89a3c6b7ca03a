"""Runs .tile programs on every back end and compares their results with NumPy's."""
