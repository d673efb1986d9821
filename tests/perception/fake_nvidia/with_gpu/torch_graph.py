"""Runs the default networks' ONNX graphs in PyTorch, each node in the precision that the file gives it."""

import torch
from onnx import TensorProto, helper, numpy_helper
from torch.nn import functional

TYPES = {TensorProto.FLOAT: torch.float32, TensorProto.FLOAT16: torch.float16, TensorProto.INT64: torch.int64}

torch.backends.cudnn.allow_tf32 = False  # so that FP32 is what it says


def _conv(x, kernel, bias, strides, pads, group=1):
    top, left, bottom, right = pads
    return functional.conv2d(functional.pad(x, (left, right, top, bottom)), kernel, bias, strides, groups=group)


OPERATORS = {
    "Add": torch.add,
    "Clip": torch.clamp,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": _conv,
    "Div": torch.div,
    "Flatten": lambda x: x.flatten(1),
    "Gather": lambda x, at, axis=0: x[(slice(None),) * axis + (at,)],
    "Identity": lambda x: x,
    "LayerNormalization": lambda x, gain, shift: functional.layer_norm(x, gain.shape, gain, shift),
    "MatMul": torch.matmul,
    "MaxPool": lambda x, kernel_shape, strides, pads=(0,): functional.max_pool2d(x, kernel_shape, strides, pads[0]),
    "Mul": torch.mul,
    "Range": lambda *ends: torch.arange(*map(int, ends)),
    "ReduceMean": lambda x, keepdims: x.mean(),
    "Relu": torch.relu,
    "Reshape": lambda x, shape: x.reshape(shape.tolist()),
    "Shape": lambda x: torch.tensor(x.shape),
    "Sigmoid": torch.sigmoid,
    "Sin": torch.sin,
    "Slice": lambda x, start, stop, axis: x.narrow(int(axis), int(start), int(stop - start)),
    "Softmax": lambda x: x.softmax(-1),
    "Sub": torch.sub,
    "Transpose": lambda x, perm: x.permute(perm),
}


class TorchGraph:
    """Whole numbers are shapes and indices, and stay on the CPU."""

    def __init__(self, graph, device):
        self._input, self._output = graph.input[0].name, graph.output[0].name
        self._constants = {}
        for constant in graph.initializer:
            value = torch.tensor(numpy_helper.to_array(constant))
            self._constants[constant.name] = value.to(device) if value.is_floating_point() else value
        operators = OPERATORS | {"Cast": lambda x, to: x.to(device, TYPES[to])}
        self._nodes = [
            (operators[node.op_type], node, {given.name: helper.get_attribute_value(given) for given in node.attribute})
            for node in graph.node
        ]

    def run(self, pictures):
        values = self._constants | {self._input: pictures}
        for operator, node, attributes in self._nodes:
            values[node.output[0]] = operator(*(values[name] for name in node.input), **attributes)
        return values[self._output]
