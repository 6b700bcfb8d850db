"""Running a compiled ONNX model on the CPU."""

import numpy as np

from data_tools.support.host import environment

_ERRORS_ONLY = 3


class OnnxSession:
    """A compiled model with one input, loaded."""

    def __init__(self, compiled: bytes, threads: int) -> None:
        # Without this, ONNX Runtime gives the machine an identifier and reports to Microsoft.
        with environment(ORT_DISABLE_TELEMETRY="1"):
            import onnxruntime

            # The variable does not cover Windows's tracing, or a library that was loaded earlier.
            onnxruntime.disable_telemetry_events()
            options = onnxruntime.SessionOptions()
            options.log_severity_level = _ERRORS_ONLY
            options.intra_op_num_threads = threads
            # Threads that spin after a run would take the cores from whichever model runs next.
            options.add_session_config_entry("session.force_spinning_stop", "1")
            self._session = onnxruntime.InferenceSession(
                compiled, options, ["CPUExecutionProvider"]
            )
        self._input = self._session.get_inputs()[0].name

    def __call__(self, example: np.ndarray) -> np.ndarray:
        """Its outputs for one example, joined along their last axis."""
        outputs = self._session.run(None, {self._input: example[np.newaxis].astype(np.float32)})
        return np.concatenate(outputs, axis=-1)[0]
