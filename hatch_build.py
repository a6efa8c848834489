"""The build backend: Hatchling's, with a hook that compiles the kernels into a wheel.

An editable install gets neither the kernels nor the libraries that compiling them needs.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import hatchling.build
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def __getattr__(name: str) -> Any:
    return getattr(hatchling.build, name)


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    """Finding the kernels runs the package, so the build needs all its dependencies."""
    return tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]["dependencies"]


class KernelsHook(BuildHookInterface):
    """Adds the compiled kernels to a wheel, and tags it for this Python and this platform."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Compile the kernels into a temporary folder, which the wheel takes in."""
        self._folder = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        paths = filter(None, [str(Path(self.root, "src")), os.environ.get("PYTHONPATH")])
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "NUMBA_BOUNDSCHECK": "0"}
        subprocess.run([sys.executable, "-m", "treewright.precompile", self._folder.name], env=environment, check=True)
        build_data["force_include"][self._folder.name] = "treewright/runtime/built"
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        """Remove the temporary folder."""
        self._folder.cleanup()
