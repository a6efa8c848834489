"""The one greedy grower, stage by stage. A learner plugs into it through a ``Splitter``.

- ``ranking``: each column becomes small integers, once.
- ``partition``: a node's cases are rearranged, so that each child has a range of them.
- ``histogram``: a node's cases are added up by value, for columns of few values.
- ``criterion``: how impure a set of cases is.
- ``splitting``: a node's columns are scanned for its best split.
- ``grower``: node after node is split, on all threads, or only as far as a limit on leaves needs.
- ``out_of_core``: the same, for a table that is larger than memory.
- ``growing``: the entry, ``grow``.

Most learners need only the names below.
"""

from treewright.engine.criterion import Criterion, Entropy, Gini, entropy, impurity_of
from treewright.engine.grower.buffers import GrowerParams
from treewright.engine.grower.depth_first import Splitter
from treewright.engine.growing import Grown, grow
from treewright.engine.ranking.ranks import RankedTable, rank
from treewright.engine.splitting.column import KnownValues, LevelTable, level_table, order_by_keys, tabulate
from treewright.engine.splitting.context import NodeContext, random_share
from treewright.engine.splitting.scan import ScanScratch, best_cut, count_cuts, cut_range, split_by_level
