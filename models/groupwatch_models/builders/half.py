"""FP16 for TensorRT 11, which builds in whatever precision the file has."""

import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel


def to_half(content: bytes) -> bytes:
    """The input and the output keep their types."""
    model = OnnxModel(convert_float_to_float16(onnx.load_from_string(content), keep_io_types=True))
    model.topological_sort()  # the new casts were appended at the end
    return bytes(model.model.SerializeToString())
