"""Running a graph with ONNX Runtime. Import that library nowhere else."""

import os

# Its official builds report to Microsoft. Only this stops all of it, and only before the library starts.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

INPUT = "vectors"


def open_session(model: str | bytes) -> onnxruntime.InferenceSession:
    """A run takes place wholly in the thread that asks for it, and several threads may ask at once."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # The graph has its fused operators already, and the optimiser's SkipLayerNormalization is slower than its parts.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # it would plan and keep a block of memory for each length of window
    options.log_severity_level = 4  # errors are raised too
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
