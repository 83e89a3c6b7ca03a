"""Generates programs, compares the targets on them, and shrinks those that fail."""
