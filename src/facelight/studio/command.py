"""The command line that puts a look on a folder."""

import os
import shlex
import subprocess
from dataclasses import fields

from facelight.engines import EngineChoice
from facelight.lighting.light import Light
from facelight.lighting.look import Look, Settings


def needs_file(look: Look) -> bool:
    """Whether it has parts that no option spells out."""
    return bool(look.fill or look.surround or look.reference or not look.lights)


def folder_command(look: Look, light_file: str, engine: EngineChoice) -> str:
    words = ["facelight", "relight", "photos", "-o", "relit"]
    if needs_file(look):
        words.append(f"--lights={light_file}")
    else:
        words += [f"--light={_spelled(light)}" for light in look.lights]
        changed = (name for name in Settings.__annotations__ if _is_set(look, name))
        words += [f"--{name}={_value(look, name)}" for name in changed]
    if engine["engine"]:
        words.append(f"--engine={engine['engine']}")
    if engine["model"]:
        words.append(f"--model={os.path.realpath(engine['model'])}")
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _spelled(light: Light) -> str:
    names = [f.name for f in fields(light) if f.name == "azimuth" or _is_set(light, f.name)]
    return ",".join(f"{name}={_value(light, name)}" for name in names)


def _is_set(owner: Light | Look, name: str) -> bool:
    return getattr(owner, name) != getattr(type(owner)(), name)


def _value(owner: Light | Look, name: str) -> str:
    value = getattr(owner, name)
    if isinstance(value, tuple):
        return ",".join(f"{part:.6f}" for part in value)
    return str(value).removesuffix(".0")
