"""A design and the target that it was made for, across commands."""

import pytest
from click.testing import CliRunner

import hwneuron as hn
from hwneuron.cli.main import main


@pytest.fixture(scope="module")
def demo():
    return hn.load_demo()


def test_an_edited_built_in_is_not_taken_for_the_original(demo, tmp_path):
    text, path = (
        CliRunner().invoke(main, "targets ti-c54x --toml").stdout,
        tmp_path / "ti-c54x.toml",
    )
    path.write_text(text)
    assert hn.load_target(path).name == "ti-c54x"
    path.write_text(text.replace("clock_mhz = 100", "clock_mhz = 1"))
    design = hn.quantize(*demo[:2], target=path)
    with pytest.raises(hn.HwNeuronError, match="'ti-c54x-edited', which is not built in"):
        hn.cost(design)
    assert hn.cost(design, path).fits


def test_search_and_sweep_keep_a_designs_target(demo):
    network, x, labels = demo
    design = hn.quantize(network, x, target="cmsis-q7")
    assert hn.search(design, x, labels, max_drop=5).design.target == "cmsis-q7"
    assert len(hn.sweep(design, x, labels).rows) == 1  # it has one width


def test_default_widths_fit_narrow_operands(demo, tmp_path):
    path = tmp_path / "narrow.toml"
    path.write_text(
        'kind = "dsp"\narithmetic = { input_widths = [8], weight_widths = [4] }\n'
        'timing = { organisation = "processor", clock_mhz = 1 }'
    )
    mac = hn.quantize(*demo[:2], target=path).layers[0].mac
    assert (mac.input.width, mac.weight.width) == (8, 4)
    assert hn.load_target(path).mac([[7]])([127]) == 111
