"""A fitted model and labelled rows: pruning by them, and measuring what each column is worth on them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treewright.allowed import FOLDS
from treewright.data.columns import Values
from treewright.data.conform import conform, positions_in
from treewright.data.formula import Selection
from treewright.data.frames import Frame
from treewright.data.matching import level_finder
from treewright.data.table import LEAST_AMBIGUOUS_WEIGHT, Table, cells_of
from treewright.data.training import labelled_table
from treewright.errors import TreewrightError, listing, notices_once
from treewright.learn.registry import learner_named, settings_of, table_for
from treewright.learn.single import pruning_inputs
from treewright.learn.weights import in_cases
from treewright.model.coverage import with_coverage
from treewright.model.model import Model, answers_for
from treewright.model.tree import Tree
from treewright.prune.cost_complexity import path_of
from treewright.prune.losses import total_loss, training_losses, validation_losses
from treewright.prune.methods import PruningInputs, estimates_along, prune
from treewright.prune.rates import BRIER_SCORE, METHODS_BY_RATES, as_classes, as_rates
from treewright.runtime import Array, Runner


@dataclass(frozen=True)
class Labelled:
    """Rows as the user gave them. Without a ``target``, the frame holds it under its name."""

    frame: Frame
    target: Values | None = None
    weights: Any = None

    def as_read_by(self, model: Model, runner: Runner) -> Table:
        """Encode the rows under the model's schema."""
        class_weight = model.settings.get("class_weight")
        return labelled_table(
            self.frame, model.schema, runner, target=self.target, weights=self.weights, class_weight=class_weight
        )

    def to_learn_from(self, model: Model, runner: Runner) -> Table:
        """Encode the rows as for a new fit, with the levels of every column, which a model forgets."""
        schema, frame = model.schema, self.frame
        selection = Selection(schema.target.name, tuple(frame.names[at] for at in positions_in(frame, schema)))
        table = table_for(settings_of(model), frame, selection, runner, self.target, self.weights)
        pairs = enumerate(zip(schema.columns, table.schema.columns, strict=True))
        if changed := [index for index, (then, now) in pairs if then.kind != now.kind]:
            # This refuses a column that the model could not read.
            conform(frame, schema, changed, runner)
        find = level_finder(schema.target.column)
        if schema.target.classes and all(find(name) is None for name in table.schema.target.classes):
            raise TreewrightError(
                f"No row has one of the model's classes, {listing(schema.target.classes)}. Check the target."
            )
        return table


def runner_for(model: Model, rows: Labelled | None) -> Runner:
    """Make a runner for work on a model and these rows."""
    cells = 0 if rows is None else rows.frame.n_rows * len(model.schema.columns)
    return Runner(
        max(cells, len(model.predictor) if isinstance(model.predictor, Tree) else 0), model.settings["n_jobs"]
    )


def pruned_model(model: Model, method: str, options: dict[str, Any], rows: Labelled | None) -> Model:
    """Prune a fitted model. The last of the new one's ``pruning`` records says what changed."""
    if model.tree.overrides is not None:
        raise TreewrightError(
            "Pruning would lose this tree's overrides. Prune first and set answers last, or join leaves."
        )
    with runner_for(model, rows) as runner, notices_once():
        inputs = _pruning_inputs(model, rows, options.get("cv"), runner)
        by_rates = model.is_judged_by_rates and method in METHODS_BY_RATES
        grown, inputs = as_rates(model.tree, inputs) if by_rates else (model.tree, inputs)
        tree = prune(grown, method, options, inputs, runner)
        if method == "error-based" and rows is not None:
            # Raising a subtree changes which rows reach its nodes.
            tree = with_coverage(tree, rows.as_read_by(model, runner), runner)
        change: dict[str, Any] = {"method": method}
        if by_rates:
            change["loss"] = BRIER_SCORE
        elif tree.objective_losses is not None:
            change["loss"] = tree.objective.loss_name
        elif tree.decision.costs is not None:
            change["loss"] = "cost per row"
        elif tree.decision.class_factors is not None or model.settings.get("class_weight") is not None:
            change["loss"] = "class-weighted error"
        for moment, one in (("before", grown), ("after", tree)):
            change[f"leaves_{moment}"] = one.n_leaves
            change[f"training_error_{moment}"] = total_loss(one, training_losses(one)) / float(one.nodes["weight"][0])
            if inputs.rows is not None and "cv" not in options and method != "error-based":
                loss = total_loss(one, validation_losses(one, inputs.rows, runner))
                change[f"validation_error_{moment}"] = loss / float(inputs.rows.class_weights.sum())
    # The result of a test was that of the larger tree.
    kept = {name: value for name, value in model.metadata.items() if name != "test"}
    figures = kept | {"pruning": [*model.metadata.get("pruning", []), change]}
    return Model.of(model.learner, model.settings, as_classes(tree, model.tree) if by_rates else tree, figures)


def pruning_path(model: Model, rows: Labelled | None, cv: Any) -> dict[str, Array]:
    """The columns of a table with a row for each tree on the cost-complexity path, from the largest."""
    FOLDS.or_none().require("cv", cv)
    with runner_for(model, rows) as runner:
        tree, inputs = model.tree, _pruning_inputs(model, rows, cv, runner)
        if model.is_judged_by_rates:
            tree, inputs = as_rates(tree, inputs)
        path = path_of(tree, runner)
        n_leaves, errors = path.sizes_and_errors()
        columns = {"alpha": path.alphas, "leaves": n_leaves, "training_error": errors}
        if rows is None and cv is None:
            return columns
        estimates = estimates_along(path, inputs, cv, runner)
    chosen = {f"chosen_{rule}": np.arange(len(errors))[::-1] == estimates.choice(rule) for rule in ("min", "1se")}
    return columns | {"error": estimates.errors[::-1], "standard_error": estimates.standard_errors[::-1]} | chosen


def _pruning_inputs(model: Model, rows: Labelled | None, cv: Any, runner: Runner) -> PruningInputs:
    learner, settings = learner_named(model.learner), settings_of(model)
    if not isinstance(model.predictor, Tree):
        raise TreewrightError(
            f"Only a single tree can be pruned, and this {model.learner!r} model is not one. Use 'cart'."
        )
    table = None if rows is None else (rows.as_read_by if cv is None else rows.to_learn_from)(model, runner)
    if table is not None and table.weight_kind == "ambiguous":
        # A fitted model's settings can no longer be told, so these rows are read as its own were.
        had_large_counts = model.tree.weights[0] >= LEAST_AMBIGUOUS_WEIGHT * model.tree.class_counts[0].sum()
        table = replace(table, weight_kind="counts" if had_large_counts else "relative")
    return pruning_inputs(learner.learn, model.tree, table and in_cases(table, settings, runner), settings)


def permutation_importances(model: Model, rows: Labelled, n_repeats: int, seed: int | None) -> Array:
    """For each column, the mean rise in the error, or in the Brier score, when its values are shuffled."""
    n_columns, rng = len(model.schema.columns), np.random.default_rng(seed)
    with Runner(
        model.predictor.prediction_cells(rows.frame.n_rows * n_columns * n_repeats), model.settings["n_jobs"]
    ) as runner:
        table = labelled_table(rows.frame, model.schema, runner, target=rows.target, weights=rows.weights)

        def error_on(values: Array) -> float:
            if model.is_judged_by_rates:
                event = model.schema.target.event_label
                outcome = model.predictor.outcome(cells_of(values), np.arange(table.n_rows), runner)
                misses = outcome.probabilities(np.array([event]))[:, 0] - (table.labels == event)
                return float(np.average(misses**2, weights=table.weights))
            return table.mean_loss(answers_for(model.predictor, replace(table, values=values), runner), table.weights)

        errors = [[error_on(values) for values in table.shuffled_columns(rng)] for _ in range(n_repeats)]
        return np.mean(np.array(errors) - error_on(table.values), axis=0)
