import platform
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from emulator import emulated_kernels
from scipy.ndimage import gaussian_filter

from vikrepro import kernels


@pytest.fixture(params=["cpu", "gpu", "emulated gpu"])
def device(request, monkeypatch):
    """A value for the estimators' `device`."""
    if request.param == "gpu" and kernels.for_device("auto").NAME != "gpu":
        pytest.skip("needs a GPU")
    if request.param == "emulated gpu":
        if (sys.platform, platform.machine()) != ("linux", "x86_64") or not shutil.which("g++"):
            pytest.skip("needs g++ 12 or later on x86-64 Linux")
        for name, module in emulated_kernels().items():
            monkeypatch.setitem(sys.modules, name, module)
    return request.param.split()[-1]


@pytest.fixture
def tolerance(device):
    """The error allowed in values of about 1, after several layers in the device's precision."""
    return {"cpu": 1e-4, "gpu": 2e-2}[device]


@pytest.fixture(scope="session")
def images():
    """Small, smooth, colourful and not square."""
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(12, 20, 25, 3)), (0, 1.2, 1.2, 0.5))
    return np.clip(128 + 60 * noise / noise.std(), 0, 255).astype(np.uint8)


@pytest.fixture
def server(monkeypatch):
    """A loopback server that answers with one of its `files`, or else its `body`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.server.files.get(self.path[1:], self.server.body)
            self.server.requests += 1
            self.send_response(self.server.status)
            self.send_header("Content-Length", str(self.server.length or len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.body, server.status, server.length, server.requests = {}, b"", 200, None, 0
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()
