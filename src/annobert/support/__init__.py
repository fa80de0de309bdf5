"""Helpers that every layer uses: notes, atomic writes, options and optional dependencies."""
