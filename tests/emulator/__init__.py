"""A stand-in for CuPy that runs the GPU path on a CPU: NumPy for its arrays, and g++ for the real CUDA source.

It checks the kernels' arithmetic, indexing, shuffles and argument types, the loss from half precision, and that host
and device arrays are not mixed. It says nothing of speed, of races, or of what CuPy itself accepts.
"""

import ctypes
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np


def _to_host(value):
    if isinstance(value, tuple | list):
        return type(value)(map(_to_host, value))
    return value.view(np.ndarray) if isinstance(value, DeviceArray) else value


def _to_device(value):
    if isinstance(value, tuple):
        return tuple(map(_to_device, value))
    return value.view(DeviceArray) if isinstance(value, np.ndarray) else value


def _on_device(function, *args, **kwargs):
    operands = [each for value in args for each in (value if isinstance(value, list) else [value])]
    if any(type(operand) is np.ndarray and operand.ndim for operand in operands):
        raise TypeError(f"{function} was given a host array.")
    return _to_device(function(*_to_host(args), **{name: _to_host(value) for name, value in kwargs.items()}))


class DeviceArray(np.ndarray):
    __cuda_array_interface__ = None

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        if ufunc is np.matmul and all(each.dtype == np.float16 for each in inputs):  # tensor cores sum in float32
            return _on_device(ufunc, *(each.astype(np.float32) for each in inputs)).astype(np.float16)
        return _on_device(getattr(ufunc, method), *inputs, **kwargs)


@cache
def _compile(code):
    exports = "".join(f"EXPORT({name})\n" for name in re.findall(r"__global__ void (\w+)", code))
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "kernels.so"
        command = ["g++", "-std=c++17", "-O2", "-shared", "-fPIC", "-I", Path(__file__).parent, "-x", "c++", "-"]
        subprocess.run([*command, "-o", library], input=code + exports, text=True, check=True)
        return ctypes.CDLL(library)


class RawModule:
    def __init__(self, code):
        self.library = _compile(code)

    def get_function(self, name):
        signature = self.library[f"signature_{name}"]
        signature.restype = ctypes.c_char_p

        def launch(grid, block, arguments):
            arrays = [isinstance(value, DeviceArray) and value.flags.c_contiguous for value in arguments]
            assert all(array or np.isscalar(value) for array, value in zip(arrays, arguments, strict=True))
            codes = "".join(v.dtype.char.upper() if a else v.dtype.char for a, v in zip(arrays, arguments, strict=True))
            assert codes == signature().decode()
            slots = [np.array(v.ctypes.data if a else v) for a, v in zip(arrays, arguments, strict=True)]
            addresses = (ctypes.c_void_p * len(slots))(*(slot.ctypes.data for slot in slots))
            self.library[f"launch_{name}"](grid[0], block[0], addresses)

        return launch


class _Namespace(ModuleType):
    def __init__(self, name, source):
        super().__init__(name)
        self._source = source

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        function = getattr(self._source, name)
        return lambda *args, **kwargs: _on_device(function, *args, **kwargs)


def fake_cupy():
    cupy = _Namespace("cupy", np)
    cupy.linalg = _Namespace("cupy.linalg", np.linalg)
    cupy.cuda = SimpleNamespace(is_available=lambda: True)
    cupy.RawModule, cupy.ndarray = RawModule, DeviceArray
    cupy.asarray = lambda array, dtype=None: _to_device(np.asarray(array, dtype))
    cupy.asnumpy = np.array
    return cupy
