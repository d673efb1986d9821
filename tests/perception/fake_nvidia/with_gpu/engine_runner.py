"""Computes the fake TensorRT's engines with PyTorch, on the real pycuda's stream and in its memory."""

from types import SimpleNamespace

import onnx
import torch
from gpu_faults import fault, stall_s
from torch_graph import TorchGraph

CYCLES_A_SECOND = 2 * 10**9  # roughly


class Runner:
    def __init__(self, model):
        self._graph = TorchGraph(onnx.load_from_string(model).graph, "cuda")
        torch.cuda.synchronize()  # the weights travel on another stream than they are used on

    def enqueue(self, stream_handle, source, shape, target, result_shape, spoilt):
        with torch.cuda.stream(torch.cuda.ExternalStream(stream_handle)):
            result = self._graph.run(_at(source, shape, "|u1"))
            assert (result.shape, result.dtype) == (result_shape, torch.float32)
            _at(target, result_shape, "<f4").copy_(result if spoilt is None else result.fill_(spoilt))
            torch.cuda._sleep(stall_s() * CYCLES_A_SECOND)
            if fault("kernel"):  # like an illegal address, a failed assertion breaks the context for good
                torch.cuda._sleep(CYCLES_A_SECOND // 10)  # so that pycuda meets the failure, and not PyTorch
                torch._assert_async(torch.zeros((), device="cuda"))


def _at(address, shape, kind):
    memory = {"data": (address, False), "shape": tuple(shape), "typestr": kind, "version": 2}
    return torch.as_tensor(SimpleNamespace(__cuda_array_interface__=memory))
