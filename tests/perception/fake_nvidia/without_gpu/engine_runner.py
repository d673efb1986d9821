"""Computes the fake TensorRT's engines with onnxruntime, in the fake pycuda's memory."""

import time

import numpy as np
import onnxruntime
from gpu_faults import fault, stall_s
from pycuda import driver


class Runner:
    def __init__(self, model):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 2, 3
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def enqueue(self, stream_handle, source, shape, target, result_shape, spoilt):
        def execute():
            if fault("kernel") or source not in driver.memory or target not in driver.memory:
                raise driver.LogicError("an illegal memory access was encountered")
            time.sleep(stall_s())
            pictures = driver.memory[source].content[: np.prod(shape)].reshape(shape)
            [result] = self._session.run(None, {self._session.get_inputs()[0].name: pictures})
            assert (result.shape, result.dtype) == (result_shape, np.float32)
            if spoilt is not None:
                result[:] = spoilt
            driver.memory[target].content[: result.nbytes] = result.reshape(-1).view(np.uint8)

        driver.streams[stream_handle].work.append(execute)  # the default stream is not among them
