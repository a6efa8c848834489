import pytest
from hypothesis import HealthCheck, settings

from treewright.kernels import Runner

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(params=["interpreted", "compiled"])
def mode(request, monkeypatch):
    monkeypatch.setenv("TREEWRIGHT_KERNELS", request.param)
    return request.param


@pytest.fixture
def compiled(monkeypatch):
    monkeypatch.setenv("TREEWRIGHT_KERNELS", "compiled")


@pytest.fixture
def runner(mode):
    return Runner(cells=0)
