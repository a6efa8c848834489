"""The work of ``treewright segments``."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from treewright.cli.arguments import SegmentOptions
from treewright.cli.pairs import parse_costs, parse_values
from treewright.cli.reading import Reader, check_output
from treewright.cli.reporting import print_report
from treewright.errors import notice
from treewright.evaluation.segments.counting import SegmentCounter
from treewright.evaluation.segments.question import Question
from treewright.files import refuse_overwriting
from treewright.learn.registry import load_checked
from treewright.learn.reviewing import Labelled
from treewright.scale.holdout import Boundary
from treewright.scale.resources import Resources
from treewright.scale.streaming import pieces
from treewright.show.segments.result import MOST_LINES_SHOWN, Segments, check_suffix


def run_segments(
    model_path: Path,
    data: Path,
    options: SegmentOptions,
    resources: Resources,
    reader: Reader,
    output: Path | None,
    as_json: bool,
) -> None:
    """Print the segments of a saved model on a table, which is read a piece at a time, and write their workbook."""
    if output is not None:
        check_suffix(output)
    refuse_overwriting(output, model_path)
    check_output(output, data)
    model = load_checked(model_path)
    costs = parse_costs(options.costs, model.schema.target.column) or None
    period: Any = options.period
    values = parse_values(options.values)
    question = Question(options.by, period, options.event, options.exposure, values, costs, options.accept)
    counter = SegmentCounter(model, question)
    boundary = None if options.after is None else Boundary.parse("--after", options.after)
    reading = replace(reader.options(), wanted=[*question.columns, *([boundary.column] if boundary else [])])
    with closing(pieces(data, reading, resources, model.schema)) as files:
        for file in files:
            frame, source = file.frame, Path(file.source).name
            is_wanted = None if boundary is None else boundary.sides(frame)[1]
            counter.add(Labelled(frame, weights=options.weights), is_wanted=is_wanted)
    source += "" if boundary is None else f", with {boundary.column} after {boundary.text}"
    result = Segments(counter.result(), source, None if options.everything else MOST_LINES_SHOWN)
    if output is not None:
        result.save(output)
    print_report(result, as_json)
    if output is not None:
        notice(f"Wrote {output}.")
