"""Proves that a launch can never end. `watch` says when to try, and `proof` explains how."""
