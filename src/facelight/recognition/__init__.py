"""Lighting normalisation for face recognition, and a matcher to measure it with."""
