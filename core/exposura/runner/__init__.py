"""Composing components into an analysis, and running it."""
