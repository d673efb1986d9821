"""The fake against NVIDIA's own Python bindings, which import without a GPU once their libraries are stubbed.

This checks names and signatures, never behaviour.
"""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
FAKE = HERE / "fake_nvidia"
SYMBOLS = [
    "createInferBuilder_INTERNAL",
    "createInferRuntime_INTERNAL",
    "createInferRefitter_INTERNAL",
    "createNvOnnxParser_INTERNAL",
    "createNvOnnxParserRefitter_INTERNAL",
    "getBuilderPluginRegistry",
    "getPluginRegistry",
    "getNvOnnxParserVersion",
    "initLibNvInferPlugins",
]


@pytest.mark.skipif(not shutil.which("gcc") or platform.machine() != "x86_64", reason="needs gcc on x86-64")
@pytest.mark.parametrize(("version", "has_fp16_flag"), [("10.3.0", True), ("11.4.0.106", False)])
def test_the_fake_has_no_name_that_the_real_bindings_lack(version, has_fp16_flag, tmp_path):
    bindings = f"tensorrt-cu12-bindings=={version}"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", tmp_path, bindings], check=True)
    stubs = "".join(f"long {symbol}(void) {{ return 0; }}\n" for symbol in SYMBOLS)
    for library in ("nvinfer", "nvonnxparser", "nvinfer_plugin"):
        name = f"lib{library}.so.{version.partition('.')[0]}"
        compile_stubs = ["gcc", "-shared", "-fPIC", f"-Wl,-soname,{name}", "-o", tmp_path / name, "-xc", "-"]
        subprocess.run(compile_stubs, input=stubs, text=True, check=True)
    paths = {"LD_LIBRARY_PATH": str(tmp_path), "PYTHONPATH": f"{tmp_path}:{FAKE}:{FAKE / 'without_gpu'}"}

    report = subprocess.check_output(
        [sys.executable, HERE / "compare_bindings.py"], env=os.environ | paths | {"FAKE_TENSORRT": version}, text=True
    )

    assert report.splitlines() == [f"{version} {has_fp16_flag} {has_fp16_flag}"]
