import pytest
from fuzzing import PARSERS, failures


@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_input_gives_a_result_or_a_clear_error(parser, tmp_path, monkeypatch):
    # Interpreted kernels check their bounds.
    monkeypatch.setenv("TREEWRIGHT_KERNELS", "interpreted")
    assert list(failures(parser, range(300), tmp_path)) == []
