"""BlazePose's TensorFlow Lite file as an ONNX graph that takes a batch of crops."""

from typing import Any

import numpy as np
import onnx
import tflite
from numpy.typing import NDArray

from groupwatch_models.builders.graph import Graph, ints

SIDE = 256
COCO_POINTS = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
LANDMARKS, PRESENCE, WORLD = 195, 1, 117  # the outputs, known by their sizes


def build(flatbuffer: bytes) -> onnx.ModelProto:
    """The keypoints are in metres from between the hips; depth grows away from the camera."""
    graph = Graph()
    source = _Translator(graph, flatbuffer)
    world = graph.op("Gather", graph.reshape(source.output(WORLD), -1, 39, 3), ints(COCO_POINTS), axis=1)
    landmarks = graph.op("Gather", graph.reshape(source.output(LANDMARKS), -1, 39, 5), ints(COCO_POINTS), axis=1)
    in_crop = graph.op("Sigmoid", graph.columns(landmarks, 4, 5))
    confidence = graph.op("Mul", in_crop, graph.reshape(source.output(PRESENCE), -1, 1, 1))
    keypoints = graph.join(graph.columns(world, 0, 2), confidence, graph.columns(world, 2, 3))
    return graph.model(["crops", SIDE, SIDE, 3], keypoints, ["crops", 17, 4])


class _Translator:
    """Works back from an output, so the mask and heatmap heads are left out. Channels move from last to first."""

    def __init__(self, graph: Graph, flatbuffer: bytes) -> None:
        self.graph = graph
        self.model = tflite.Model.GetRootAs(flatbuffer)
        self.source = self.model.Subgraphs(0)
        operators = (self.source.Operators(index) for index in range(self.source.OperatorsLength()))
        self.makers = {operator.Outputs(0): operator for operator in operators}
        self.translated = {self.source.Inputs(0): graph.normalised_input()}

    def output(self, size: int) -> str:
        return self.tensor(next(index for index in self.source.OutputsAsNumpy() if self.shape(index) == [1, size]))

    def tensor(self, index: int) -> str:
        if index not in self.translated:
            self.translated[index] = self.translate(self.makers[index])
        return self.translated[index]

    def translate(self, operator: Any) -> str:
        op, kind, first = self.graph.op, self.kind(operator), operator.Inputs(0)
        if kind == "CONV_2D":
            kernel = self.constant(operator.Inputs(1)).transpose(0, 3, 1, 2)
            return self.conv(operator, _options(operator, tflite.Conv2DOptions), kernel, groups=1)
        if kind == "DEPTHWISE_CONV_2D":
            kernel = self.constant(operator.Inputs(1)).transpose(3, 0, 1, 2)
            return self.conv(operator, _options(operator, tflite.DepthwiseConv2DOptions), kernel, groups=len(kernel))
        if kind == "ADD":
            total = op("Add", self.tensor(first), self.tensor(operator.Inputs(1)))
            return self.activate(total, _options(operator, tflite.AddOptions))
        if kind == "MAX_POOL_2D":
            pool = _options(operator, tflite.Pool2DOptions)
            window, strides = [pool.FilterHeight(), pool.FilterWidth()], [pool.StrideH(), pool.StrideW()]
            return op("MaxPool", self.tensor(first), kernel_shape=window, strides=strides)
        if kind == "LOGISTIC":
            return op("Sigmoid", self.tensor(first))
        if kind == "RESHAPE":  # only of (1, 1, 1, size)
            return op("Flatten", self.tensor(first))
        raise NotImplementedError(kind)

    def conv(self, operator: Any, options: Any, kernel: NDArray[Any], groups: int) -> str:
        source, stride, before, after = operator.Inputs(0), options.StrideH(), 0, 0
        if options.Padding() == tflite.Padding.SAME:
            needed = (self.shape(operator.Outputs(0))[1] - 1) * stride + kernel.shape[-1] - self.shape(source)[1]
            before, after = needed // 2, needed - needed // 2
        elif source in self.makers and self.kind(padding := self.makers[source]) == "PAD":
            source, (before, after) = padding.Inputs(0), self.constant(padding.Inputs(1))[1].tolist()
        bias, pads = self.constant(operator.Inputs(2)), [before, before, after, after]
        y = self.graph.op("Conv", self.tensor(source), kernel, bias, strides=[stride] * 2, pads=pads, group=groups)
        return self.activate(y, options)

    def activate(self, x: str, options: Any) -> str:
        if options.FusedActivationFunction() == tflite.ActivationFunctionType.RELU6:
            return self.graph.op("Clip", x, np.array(0, np.float32), np.array(6, np.float32))
        return x  # the file has no other kind

    def constant(self, index: int) -> NDArray[Any]:
        if index in self.makers:  # a DEQUANTIZE: the file stores its weights as FP16
            return self.constant(self.makers[index].Inputs(0)).astype(np.float32)
        tensor = self.source.Tensors(index)
        number = {tflite.TensorType.FLOAT16: np.float16, tflite.TensorType.INT32: np.int32}[tensor.Type()]
        return np.frombuffer(self.model.Buffers(tensor.Buffer()).DataAsNumpy(), number).reshape(self.shape(index))

    def shape(self, index: int) -> list[int]:
        return list(self.source.Tensors(index).ShapeAsNumpy().tolist())

    def kind(self, operator: Any) -> str:
        return str(tflite.opcode2name(self.model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()))


def _options(operator: Any, table: Any) -> Any:
    options, raw = table(), operator.BuiltinOptions()
    options.Init(raw.Bytes, raw.Pos)
    return options
