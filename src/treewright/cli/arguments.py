"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

Output = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Pairs = Annotated[tuple[str, ...], Parameter(name="--set", show_default=False)]
AsJson = Annotated[bool, Parameter(name="--json")]
Costs = Annotated[tuple[str, ...], Parameter(name="--cost", show_default=False)]
