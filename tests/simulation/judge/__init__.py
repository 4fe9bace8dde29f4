"""Holds what is stored, and what clients, streams, the model and tools saw, to the guarantees.

Each rule yields a `Violation`, named for its subject in docs/guarantees.md.
"""
