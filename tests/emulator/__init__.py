"""A stand-in for CuPy that runs the GPU path on a CPU: NumPy for its arrays, and g++ for the real CUDA source.

It checks the kernels' arithmetic, indexing, shuffles and argument types, the loss from half precision, and that host
and device arrays are not mixed. It says nothing of speed, of races, or of what CuPy itself accepts.
"""

import ctypes
import re
import subprocess
import sys
import tempfile
from functools import cache
from importlib import import_module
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

    def get(self, out, blocking):
        out[...] = self.view(np.ndarray)

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        if ufunc is np.matmul and all(each.dtype == np.float16 for each in inputs):  # tensor cores sum in float32
            return _on_device(ufunc, *(each.astype(np.float32) for each in inputs)).astype(np.float16)
        return _on_device(getattr(ufunc, method), *inputs, **kwargs)


@cache
def _compile(code, options):
    names = re.findall(r"__global__ void (?:__launch_bounds__\(.*\)\s)?(\w+)", code)
    exports, constants = "".join(f"EXPORT({name})\n" for name in names), [o for o in options if o.startswith("-D")]
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "kernels.so"
        command = ["g++", "-std=c++17", "-O1", "-mf16c", "-shared", "-fPIC", "-I", Path(__file__).parent, *constants]
        subprocess.run(
            [*command, "-fno-gnu-unique", "-x", "c++", "-", "-o", library], input=code + exports, text=True, check=True
        )
        return ctypes.CDLL(library)


class RawModule:
    def __init__(self, code, options):
        self.library = _compile(code, options)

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


def _empty(shape, dtype=float):
    """Poisoned, so that a value which no kernel wrote shows."""
    return (
        np.full(int(np.prod(shape)) * np.dtype(dtype).itemsize, 0xFF, np.uint8)
        .view(dtype)
        .reshape(shape)
        .view(DeviceArray)
    )


def _fake_cupy():
    cupy = _Namespace("cupy", np)
    cupy.linalg = _Namespace("cupy.linalg", np.linalg)
    event = SimpleNamespace(record=lambda: None, synchronize=lambda: None)
    runtime = SimpleNamespace(memGetInfo=lambda: (2**33, 2**33))
    cupy.cuda = SimpleNamespace(is_available=lambda: True, runtime=runtime, alloc_pinned_memory=bytearray)
    cupy.cuda.Event = lambda disable_timing: event
    cupy.get_default_memory_pool = lambda: SimpleNamespace(free_bytes=int, get_limit=int)
    cupy.RawModule, cupy.ndarray, cupy.empty = RawModule, DeviceArray, _empty
    cupy.asarray = lambda array, dtype=None: _to_device(np.asarray(array, dtype))
    cupy.asnumpy = np.array
    return cupy


@cache
def emulated_kernels():
    """Return the entries of `sys.modules` that put the GPU kernels on this stand-in."""
    package = "vikrepro.kernels.gpu"

    def remove():
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name == "cupy" or name.startswith(package)}

    real = remove()
    sys.modules["cupy"] = _fake_cupy()
    import_module(package)
    emulated = remove()
    sys.modules.update(real)
    return emulated
