"""Prints each name or parameter of the fake TensorRT that NVIDIA's bindings lack. Run by test_fake_bindings.py."""

import inspect
import re

import tensorrt as fake
import tensorrt_bindings as real


def public(owner):
    members = getattr(owner, "__members__", None) or vars(owner)
    return {name: member for name, member in members.items() if not name.startswith("_")}


def overloads(function):
    """Parameter names from the lines that pybind11 puts in a docstring. Type names differ between versions."""
    signatures = re.findall(rf"^(?:\d+\. )?{function.__name__}\((.*)\) ->", function.__doc__, re.M)
    return [re.findall(r"(?:^|, )(\w+): ", signature) for signature in signatures]


def differences(ours, theirs, path):
    made_by_callers = path in ("trt.Builder", "trt.Runtime", "trt.OnnxParser")
    for name, member in (public(ours) | ({"__init__": ours.__init__} if made_by_callers else {})).items():
        if inspect.ismodule(member):
            continue
        if not hasattr(theirs, name):
            yield f"{path}.{name} does not exist"
        elif inspect.isclass(member):
            yield from differences(member, getattr(theirs, name), f"{path}.{name}")
        elif inspect.isfunction(member):
            parameters, known = list(inspect.signature(member).parameters), overloads(getattr(theirs, name))
            if not any(parameters == overload[: len(parameters)] for overload in known):
                yield f"{path}.{name} takes {known}, not {parameters}"
        elif isinstance(member, property) != isinstance(inspect.getattr_static(theirs, name), property):
            yield f"{path}.{name} is of another kind"


print(real.__version__, "FP16" in real.BuilderFlag.__members__, "FP16" in fake.BuilderFlag.__members__)
for difference in differences(fake, real, "trt"):
    print(difference)
