import pytest

from hwneuron.kernels.isa import available_isas


@pytest.fixture(params=available_isas())
def isa(request, monkeypatch):
    """Forces each instruction set that this CPU runs."""
    monkeypatch.setenv("HWNEURON_ISA", request.param)
    return request.param
