"""Food photo classification: the FridgeSnap paper's sweep, and better models beyond it."""

import os
import warnings

# Read once, when TensorFlow loads, so they are set before any module can import it.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # it prints a notice at any log level
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# ONNX Runtime would otherwise give this machine an identifier and report each use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

warnings.filterwarnings("ignore", "IProgress not found")  # huggingface_hub, in a notebook
