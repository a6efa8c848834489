"""Compile all kernels into the package, or into the folder that is named."""

import sys
from pathlib import Path

from treewright.precompile.building import build
from treewright.precompile.rehearsal import needed_variants
from treewright.runtime.cache import BUILT

build(needed_variants(), Path(sys.argv[1]) if sys.argv[1:] else BUILT)
