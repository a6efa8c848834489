import numpy as np
import pytest
from support import random_table
from test_reading import FORMS, TABLES

import treewright as tw
from treewright.data.frames import as_frame
from treewright.data.readers.options import Options
from treewright.kernels import Runner
from treewright.scale.folder import open_folder, store
from treewright.scale.scratch import SWELLING


def stored(source, folder, chunk_bytes=200, **options):
    return store(source, folder, Options(**options), SWELLING * chunk_bytes, Runner(0, n_jobs=1))


def assert_same(frame, expected):
    expected = as_frame(expected)
    facts = [(f.names, f.n_rows, f.named, f.habits, f.weights_name, f.costs) for f in (frame, expected)]
    assert facts[0] == facts[1]
    for position in range(len(frame.names)):
        ours, theirs = frame.values(position), expected.values(position)
        assert (ours.column, ours.declared) == (theirs.column, theirs.declared)
        assert ours.data.dtype.kind == theirs.data.dtype.kind
        np.testing.assert_array_equal(ours.data, theirs.data, ours.column.name)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_stored_as_it_is_read(tmp_path, caplog, form):
    for number, clean in enumerate([TABLES["iris"](), random_table(0, 80, unknown=0.1)]):
        content, path = FORMS[form](clean), tmp_path / f"{number}.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        caplog.clear()
        whole, notices = tw.read(path), caplog.messages
        caplog.clear()
        assert_same(stored(path, tmp_path / "kept"), whole)
        assert caplog.messages == notices
        assert_same(open_folder(tmp_path / "kept"), whole)
