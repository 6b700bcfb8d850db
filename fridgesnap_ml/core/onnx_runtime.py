"""Running an ONNX program on the CPU."""

import numpy as np


class OnnxProgram:
    """A loaded program with one input."""

    def __init__(self, program: bytes, threads: int) -> None:
        import onnxruntime

        # `ORT_DISABLE_TELEMETRY` misses Windows's tracing, and a library that was loaded before us.
        onnxruntime.disable_telemetry_events()
        onnxruntime.set_default_logger_severity(3)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Threads that spin after a run would take the cores from whichever program runs next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(program, options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def __call__(self, example: np.ndarray) -> np.ndarray:
        """Its outputs for one example, joined along their last axis."""
        outputs = self._session.run(None, {self._input: example[np.newaxis].astype(np.float32)})
        return np.concatenate(outputs, axis=-1)[0]
