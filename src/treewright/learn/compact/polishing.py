"""Improving each test while the subtrees below it stay as they are (Carreira-Perpiñán and Tavallali 2018).

Each row of a node would lose something in the left subtree, and something in the right. Say that three rows would lose
2, 1 and -3 more on the left. A test costs the sum of these differences over the rows that it sends left, so one
histogram of them shows the best test on a column, whatever the size of the subtrees.
"""

from treewright.learn.compact.draft import DraftTree, SearchProblem, copy_test, drop_children, partition, send_rows_down
from treewright.learn.compact.growing import Scratch
from treewright.learn.compact.objective import DIFFERENCE, fill_unit_losses, rows_in, weight_in
from treewright.learn.compact.splitter import SplitFinder, find_split
from treewright.runtime import Array, kernel, signed, unsigned

# A new test must gain this share of a bit's price, so that rounding cannot pass for a gain.
LEAST_GAIN = 0.01


@kernel
def polish(problem: SearchProblem, draft: DraftTree, splitter: SplitFinder, scratch: Scratch, top: int) -> bool:
    """Improve the tests of a subtree from the top down; return whether any changed.

    A test above two leaves is removed instead, since growing finds a better one, with new leaves.
    """
    nodes, pending, request = draft.nodes, scratch.frontier, splitter.request[0]
    pending[0], count, is_changed = top, int(nodes[top]["is_split"]), False
    while count:
        count -= 1
        index = pending[count]
        node = nodes[index]
        if not nodes[node["left"]]["is_split"] and not nodes[node["right"]]["is_split"]:
            if not node["is_searched"]:
                drop_children(draft, index)
                is_changed = True
            continue
        _find_differences(problem, draft, scratch, index)
        _enter_differences(problem, draft, splitter, scratch.differences, index)
        draft.header[0]["work"] += find_split(problem, splitter)
        if request["column"] >= 0:
            copy_test(problem.bins.columns, request, splitter.sides, draft, index)
            if request["is_swapped"]:
                node["left"], node["right"] = node["right"], node["left"]
            send_rows_down(problem, draft, index, scratch.waiting, scratch.spare_rows)
            is_changed = True
        for child in (node["left"], node["right"]):
            if node["is_split"] and nodes[child]["is_split"]:
                pending[count] = child
                count += 1
    return is_changed


@kernel
def _find_differences(problem: SearchProblem, draft: DraftTree, scratch: Scratch, index: int) -> None:
    """Add each row's loss in the left subtree to its difference, and take away that in the right one.

    A subtree's own rows are already at its leaves. Only the visitors from the other side have to be sent down.
    """
    nodes, visitors, waiting, objective = draft.nodes, scratch.visitors, scratch.waiting, problem.objective
    fork = nodes[index]
    for position in range(fork["start"], fork["end"]):
        visitors[unsigned(position)] = draft.rows[unsigned(position)]
    for side in range(2):
        host, guest = (fork["right"], fork["left"]) if side else (fork["left"], fork["right"])
        waiting[0], waiting[1], waiting[2] = host, nodes[guest]["start"], nodes[guest]["end"]
        count = 3
        while count:
            count -= 3
            at, start, end = waiting[count], waiting[count + 1], waiting[count + 2]
            node = nodes[at]
            draft.header[0]["work"] += end - start + 50
            if node["is_split"]:
                codes = problem.bins.codes[node["column"]]
                middle = start + partition(codes, draft.sides[at], visitors[start:end], scratch.spare_rows)
                waiting[count], waiting[count + 1], waiting[count + 2] = node["left"], start, middle
                waiting[count + 3], waiting[count + 4], waiting[count + 5] = node["right"], middle, end
                count += 6
                continue
            fill_unit_losses(objective, draft.sums[at], problem.slots, scratch.unit_losses)
            for rows in (visitors[start:end], draft.rows[node["start"] : node["end"]]):
                for entry in range(len(objective.amounts)):
                    amounts, losses = objective.amounts[entry], scratch.unit_losses[entry:]
                    for row in rows:
                        loss = weight_in(objective, amounts[row]) * losses[unsigned(objective.labels[row])]
                        scratch.differences[row] += (1 - 2 * side) * loss


@kernel
def _enter_differences(
    problem: SearchProblem, draft: DraftTree, splitter: SplitFinder, differences: Array, index: int
) -> None:
    """Ask for a test that beats a node's own. The differences become integers, and are cleared for the next node."""
    objective, request, node = problem.objective, splitter.request[0], draft.nodes[index]
    left, right = draft.nodes[node["left"]], draft.nodes[node["right"]]
    rows, counted = draft.rows[node["start"] : node["end"]], objective.amounts[0]
    largest = objective.bit_price
    for row in rows:
        largest = max(largest, abs(differences[row]))
    factor, total, on_left = objective.largest / largest, 0, 0
    for position in range(len(rows)):
        row = rows[position]
        amount = (signed(differences[row] * factor) << objective.count_bits) + rows_in(objective, counted[row])
        splitter.rows[position], splitter.offsets[position], splitter.amounts[position] = row, 0, amount
        differences[row] = 0.0
        total += amount
    for amount in splitter.amounts[: left["end"] - left["start"]]:
        on_left += amount
    splitter.totals[0] = total
    request["kind"], request["n_entries"], request["n_slots"] = DIFFERENCE, len(rows), 1
    request["scale"], request["lean"] = 1 / factor, 1 if right["rate"] >= left["rate"] else -1
    request["cost"] = (on_left >> objective.count_bits) / factor + objective.bit_price * (node["bits"] - LEAST_GAIN)
    draft.header[0]["work"] += 3 * len(rows)
