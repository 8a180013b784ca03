"""Choosing a device, and what can be checked of the GPU kernels with NVIDIA's compiler alone."""

import ctypes
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from emulator import emulated_kernels

from vikrepro import L2SVM, VIKNetwork, kernels


@pytest.mark.parametrize(
    ("cupy", "cause"),
    [(None, "CuPy is not installed"), (SimpleNamespace(cuda=SimpleNamespace(is_available=bool)), "finds no GPU")],
)
def test_without_a_gpu_auto_takes_the_cpu_and_gpu_says_what_to_install(images, monkeypatch, cupy, cause):
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    assert kernels.for_device("auto").NAME == "cpu"
    with pytest.raises(RuntimeError, match=rf"{cause}.*\[cuda12\].*\[cuda13\]"):
        VIKNetwork(device="gpu").fit(images)
    with pytest.raises(RuntimeError, match=cause):
        L2SVM(device="gpu").fit(np.eye(2), [0, 1])


@pytest.mark.skipif(sys.platform != "linux", reason="the dev extra installs NVRTC on Linux only")
@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("name", ["clusters", "codes", "descriptors", "rectangles", "rows", "sparse", "tiles"])
def test_the_cuda_kernels_compile(name, architecture):
    pytest.importorskip("nvidia.cuda_nvrtc")
    import nvidia.cuda_nvrtc
    import nvidia.cuda_runtime

    nvrtc = ctypes.CDLL(Path(nvidia.cuda_nvrtc.__path__[0]) / "lib" / "libnvrtc.so.12")
    headers = Path(nvidia.cuda_runtime.__path__[0]) / "include"
    runtime = emulated_kernels()["vikrepro.kernels.gpu.runtime"]
    source, program, size = runtime.source(name).encode(), ctypes.c_void_p(), ctypes.c_size_t()
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, name.encode(), 0, None, None) == 0
    flags = [*runtime.OPTIONS, f"-arch={architecture}", f"-I{headers}", "-DWIDTH=8"]
    options = (ctypes.c_char_p * len(flags))(*map(str.encode, flags))
    status = nvrtc.nvrtcCompileProgram(program, len(options), options)

    def read(part):
        nvrtc[f"nvrtcGet{part}Size"](program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        nvrtc[f"nvrtcGet{part}"](program, buffer)
        return buffer.raw

    assert (status, read("ProgramLog")) == (0, b"\0")
    assert len(set(re.findall(rb"\.text\.(\w+)\0", read("CUBIN")))) == source.count(b"__global__") > 0
