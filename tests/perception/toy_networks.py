"""Tiny ONNX files with the inputs and outputs of real families."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def toy(path, outputs, inputs=None, metadata=None, opset=17):
    """Gives the same `outputs` for any picture."""
    inputs = inputs or {"images": (1, 3, 96, 128)}
    picture = next(iter(inputs))
    nodes = [
        helper.make_node("ReduceMean", [picture], ["mean"], keepdims=0),
        helper.make_node("Sub", ["mean", "mean"], ["nothing"]),
    ]
    constants, declared = [], []
    for name, value in outputs.items():
        number = TensorProto.INT64 if value.dtype == np.int64 else TensorProto.FLOAT
        constants.append(numpy_helper.from_array(value.astype(np.float32), f"{name}_value"))
        nodes.append(helper.make_node("Add", [f"{name}_value", "nothing"], [f"{name}_sum"]))
        nodes.append(helper.make_node("Cast", [f"{name}_sum"], [name], to=number))
        declared.append(helper.make_tensor_value_info(name, number, value.shape))
    taken = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT if name == picture else TensorProto.INT64, shape)
        for name, shape in inputs.items()
    ]
    graph = helper.make_graph(nodes, "toy", taken, declared, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


def table(shape, *rows, fill=0.0):
    """(1, count, columns), whose first rows begin with the given values."""
    values = np.full((1, *shape), fill, np.float32)
    for index, row in enumerate(rows):
        values[0, index, : len(row)] = row
    return values


def toy_yolo(path):
    return toy(path, {"output0": table((252, 84), [64, 48, 16, 40, 0.9]).transpose(0, 2, 1)})
