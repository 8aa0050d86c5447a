"""Lighting patterns that photographers know, in the form of a light file."""

from typing import Any

DEFAULT_PRESET = "loop"

PRESETS: dict[str, dict[str, Any]] = {
    "rembrandt": {
        "lights": [{"azimuth": -55, "elevation": 32, "intensity": 1.55, "size": 20}],
        "ambient": 0.1,
    },
    "loop": {
        "lights": [{"azimuth": -35, "elevation": 28, "intensity": 1.25, "size": 25}],
        "ambient": 0.2,
    },
    "butterfly": {
        "lights": [{"azimuth": 0, "elevation": 40, "intensity": 1.15, "size": 25}],
        "ambient": 0.27,
    },
    "split": {
        "lights": [{"azimuth": -85, "elevation": 5, "intensity": 2.0, "size": 20}],
        "ambient": 0.07,
    },
    "clamshell": {
        "lights": [
            {"azimuth": 0, "elevation": 35, "intensity": 0.85, "size": 50},
            {"azimuth": 0, "elevation": -30, "intensity": 0.4, "size": 60},
        ],
        "ambient": 0.25,
    },
    "rim": {
        "lights": [
            {"azimuth": -130, "elevation": 15, "intensity": 2.2, "size": 30},
            {"azimuth": 130, "elevation": 15, "intensity": 2.2, "size": 30},
            {"azimuth": 0, "elevation": 20, "intensity": 0.3, "size": 60},
        ],
        "ambient": 0.2,
    },
    "golden-hour": {
        "lights": [
            {"azimuth": -55, "elevation": 12, "intensity": 1.6, "color": "4000K", "size": 12},
            {"azimuth": 40, "elevation": 35, "intensity": 0.15, "color": "9000K", "size": 120},
        ],
        "ambient": 0.22,
    },
    "even": {
        "lights": [{"azimuth": 0, "elevation": 10, "intensity": 0.3, "size": 90}],
        "ambient": 0.78,
    },
    "auto": {"lights": [], "ambient": 0, "keep": 1, "fill": 1},
}
