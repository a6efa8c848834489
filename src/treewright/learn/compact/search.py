"""The search as a whole: a greedy start, then rounds of trials in several chains.

Each chain starts a round from the best tree, with a seed of its own. The winner of the round then takes over whatever
the others improved elsewhere in the tree. Threads only decide which chains run at once, so they never change the tree.
"""

import math
import operator
from functools import partial

import numpy as np

from treewright.learn.compact.chain import Chain
from treewright.learn.compact.draft import SearchProblem, copy_draft
from treewright.runtime import Runner

# The work of a search at an effort of 1 follows the cells of the table, between these two bounds.
WORK_FOR_EACH_CELL, LEAST_WORK, MOST_WORK = 700, 1.2e8, 1.2e9
# A large tree gets more, whatever the table.
WORK_FOR_EACH_LEAF, MOST_PAID_LEAVES = 4e6, 150
# A small tree has few places to try, so its search ends sooner.
TRIALS_FOR_EACH_LEAF = 16
ROUNDS = 5
LEAST_CHAINS, MOST_CHAINS = 4, 32
# The greedy tree has this many times the leaves that are wanted, so that pruning has a choice.
OVERGROWTH = 2


def search(problem: SearchProblem, effort: float, seed: int, runner: Runner) -> Chain:
    """Find a tree of low cost, and return the chain that holds it."""
    work = effort * min(max(WORK_FOR_EACH_CELL * problem.bins.codes.size, LEAST_WORK), MOST_WORK)
    best = Chain(problem, runner)
    best.grow(problem, OVERGROWTH * problem.limits.most_leaves, work)
    if not effort or problem.limits.most_leaves == 1:
        return best
    work = max(work, effort * WORK_FOR_EACH_LEAF * min(best.root["n_leaves"], MOST_PAID_LEAVES))
    n_chains = min(LEAST_CHAINS * max(math.isqrt(int(work / LEAST_WORK)), 1), MOST_CHAINS)
    n_rounds = math.ceil(ROUNDS * math.sqrt(effort))
    others = [Chain(problem, runner) for _ in range(n_chains - 1)]
    all_seeds = np.random.SeedSequence(seed).generate_state(n_rounds * n_chains, np.uint64)
    for n_done, seeds in enumerate(all_seeds.reshape(n_rounds, n_chains).tolist()):
        runner.report("Searching", n_done / n_rounds)
        for chain in others:
            copy_draft(best.draft, chain.draft)
        n_trials = math.ceil(effort * TRIALS_FOR_EACH_LEAF * (best.root["n_leaves"] + 1) / len(all_seeds))
        jobs = [
            partial(chain.perturb, problem, own_seed, n_trials, work / len(all_seeds))
            for chain, own_seed in zip([best, *others], seeds, strict=True)
        ]
        runner.map(operator.call, jobs)
        best, *others = sorted([best, *others], key=lambda chain: chain.root["cost"])
        for chain in others:
            best.graft_from(problem, chain.draft)
    return best
