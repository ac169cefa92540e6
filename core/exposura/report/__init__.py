"""Showing results: in a terminal, in files and in figures."""
