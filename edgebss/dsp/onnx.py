"""Opens ONNX models. Importing this module loads onnxruntime, which takes a while."""

import os
from pathlib import Path

# Without this, importing onnxruntime stores a device id and starts an uploader.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


def open_session(path: Path) -> onnxruntime.InferenceSession:
    """On one thread, and quiet."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It keeps a plan, and memory, for every length of input.
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
