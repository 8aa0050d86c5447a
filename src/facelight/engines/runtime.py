"""Model files, and ONNX Runtime to run them."""

import base64
import json
import os
import threading
import weakref
from collections.abc import Mapping
from typing import Any

from facelight.arrays import Floats
from facelight.errors import ReadError, SetupError
from facelight.threads import free_cores

MODEL_VERSIONS = {"pixels": 1, "maps": 2}
METADATA_KEY = "facelight"
LIGHTER_KEY = "facelight lighter"  # a model of maps carries its second graph here, in base 64
DEVICES = ("auto", "cpu", "gpu")

_CPU = "CPUExecutionProvider"
_GPUS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider")
_GRAPHS: weakref.WeakSet["Graph"] = weakref.WeakSet()


class Graph:
    """One ONNX graph. It has a session for each number of threads that callers may use."""

    def __init__(self, data: bytes, device: str = "cpu") -> None:
        self._data, self._providers = data, _providers(device)
        self._sessions: dict[int, Any] = {}
        self._lock = threading.Lock()
        _GRAPHS.add(self)
        session = self._session()
        if device == "gpu" and session.get_providers()[0] == _CPU:
            raise SetupError("ONNX Runtime cannot start the GPU; check its driver and libraries")
        self.metadata: Mapping[str, str] = session.get_modelmeta().custom_metadata_map

    def __call__(self, **inputs: Floats) -> list[Floats]:
        """Inputs and outputs have no batch axis."""
        batch = {name: value[None] for name, value in inputs.items()}
        return [output[0] for output in self._session().run(None, batch)]

    def _session(self) -> Any:
        threads = free_cores()
        with self._lock:
            if threads not in self._sessions:
                runtime = _runtime()
                options = runtime.SessionOptions()
                options.intra_op_num_threads, options.log_severity_level = threads, 4
                # Its idle threads would take the cores from the work that follows.
                options.add_session_config_entry("session.force_spinning_stop", "1")
                self._sessions[threads] = runtime.InferenceSession(
                    self._data, options, self._providers
                )
            return self._sessions[threads]


def open_model(data: bytes, name: object, device: str) -> tuple[dict[str, Any], list[Graph]]:
    """The configuration that a model was trained with, and its graphs."""
    try:
        graphs = [Graph(data, device)]
        facts = json.loads(graphs[0].metadata[METADATA_KEY])
        if (version := facts["version"]) not in MODEL_VERSIONS.values():
            newest = max(MODEL_VERSIONS.values())
            raise ReadError(f"{name} has version {version}; this reads up to {newest}")
        if version == MODEL_VERSIONS["maps"]:
            graphs.append(Graph(base64.b64decode(graphs[0].metadata[LIGHTER_KEY]), device))
        return {key: facts["config"][key] for key in ("size", "span", "lights")}, graphs
    except (ReadError, SetupError):
        raise
    except Exception as error:  # ONNX Runtime's own share no other base
        raise ReadError(f"{name} is not a model from facelight export, or is damaged") from error


def _runtime() -> Any:
    # ONNX Runtime reports its use to Microsoft unless it is told not to before it starts.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _providers(device: str) -> list[str]:
    gpus = [name for name in _GPUS if name in _runtime().get_available_providers()]
    if device == "gpu" and not gpus:
        raise SetupError(
            "this ONNX Runtime has no GPU; run: pip uninstall onnxruntime, "
            "then: pip install onnxruntime-gpu"
        )
    return [_CPU] if device == "cpu" else [*gpus[:1], _CPU]


def _drop_sessions() -> None:
    """A forked child would wait for ever on a session's threads, which it lacks."""
    for graph in list(_GRAPHS):
        graph._sessions.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_drop_sessions)
