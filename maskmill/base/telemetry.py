"""Switching off the telemetry of the libraries that maskmill loads. docs/commands.md lists them all."""

import os
import sys

_OPT_OUTS = {
    "ORT_DISABLE_TELEMETRY": "1",  # ONNX Runtime.
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_XET_TELEMETRY_ENABLED": "0",  # The hub's downloader.
    "GCSFS_NO_TELEMETRY": "true",
    "ENABLE_RUNTIME_UPTIME_TELEMETRY": "0",  # libtpu. TensorFlow and JAX switch it on if it is unset.
}


def switch_off_telemetry() -> None:
    """Set each opt-out that the user hasn't set, for this process and its children.

    Libraries read these as they load, so importing maskmill calls this, on a cluster's workers too.
    """
    unset = {name: value for name, value in _OPT_OUTS.items() if not os.environ.get(name)}
    os.environ.update(unset)
    # A program may have imported these before maskmill.
    if "HF_HUB_DISABLE_TELEMETRY" in unset and (hub := sys.modules.get("huggingface_hub.constants")):
        vars(hub)["HF_HUB_DISABLE_TELEMETRY"] = True
    if "ORT_DISABLE_TELEMETRY" in unset and (runtime := sys.modules.get("onnxruntime")):
        runtime.disable_telemetry_events()
