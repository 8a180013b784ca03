"""Install the package in a new environment, from a wheel and then from git, and run the README's example there."""

import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from vikrepro.own_images.folders import digits_folder

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)[1]
CHECKS = """
import importlib.util, pathlib, sys, vikrepro
package = pathlib.Path(vikrepro.__file__).parent
assert package.is_relative_to(sys.prefix) and (package / "kernels/gpu/common.cuh").is_file()
assert not any(map(importlib.util.find_spec, ["jupyter_core", "IPython", "dvc", "torch", "dask"]))
assert vikrepro.load("model.npz").score(data.images, data.labels) > 0.95
"""

with tempfile.TemporaryDirectory() as name:
    folder = Path(name).resolve()
    digits_folder(folder / "photos")
    venv.create(folder / "env")
    python, pip = folder / "env/bin/python", [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    sources = [["--constraint", ROOT / "constraints.txt", *folder.glob("*.whl")]]
    if (ROOT / ".git").exists():
        sources.append(["--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}"])
    for source in sources:
        subprocess.run([*pip, "--python", python, "install", "--no-compile", *source], check=True)
        subprocess.run([python, "-I", "-c", EXAMPLE + CHECKS], cwd=folder, check=True)
        print("The README's example runs from", str(source[-1]).replace(name, ""))
