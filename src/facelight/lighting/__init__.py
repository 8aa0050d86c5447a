"""Lights, looks, presets and spherical harmonics."""
