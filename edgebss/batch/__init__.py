"""Separation of whole recordings."""
