import json
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from click.testing import CliRunner

import hwneuron as hn
from hwneuron.api.timetable import ORGANISATIONS, timetable
from hwneuron.cli.main import main
from hwneuron.design.design import DesignSpec, Layer
from hwneuron.hardware import fpga
from hwneuron.hardware.schedule import schedule
from hwneuron.hardware.systolic import fold

DATAFLOWS = {"os": "output", "ws": "weight", "is": "input"}


def design_of(*shape, activation="relu", **options):
    rng = np.random.default_rng(0)
    weights = [rng.normal(0, 0.3, size) for size in pairwise(shape)]
    network = hn.Network.from_arrays(weights, None, activation)
    return hn.quantize(network, rng.uniform(-1, 1, (30, shape[0])), **options)


@pytest.fixture(scope="module")
def design():
    return design_of(20, 12, 4, bits=8)


@pytest.mark.parametrize(("flow", "cycles"), [("os", 121_124), ("ws", 112_283), ("is", 216_599)])
def test_scale_sims_check_points(flow, cycles):
    layer = design_of(363, 96, precision="s8/7")
    assert hn.cost(layer, f"systolic-{flow}", batch=3025).cycles == cycles


# Rows, columns, samples, inputs, neurons, and the cycles that SCALE-Sim 3.0.0 gave.
@pytest.mark.parametrize(
    ("flow", "sizes", "cycles"),
    [
        ("os", (4, 3, 9, 16, 4), 125),
        ("os", (2, 9, 9, 26, 24), 524),
        ("ws", (5, 3, 29, 1, 11), 159),
        ("ws", (7, 5, 22, 25, 8), 311),
        ("is", (3, 4, 21, 28, 24), 1919),
        ("is", (9, 8, 19, 2, 28), 155),
    ],
)
def test_scale_sims_own_counts_on_oblong_arrays(flow, sizes, cycles):
    assert fold(DATAFLOWS[flow], *sizes).last_cycle == cycles
    rows, columns, samples, n_in, n_out = sizes
    assert timetable(n_in, n_out, f"systolic-{flow}", (rows, columns), samples).cycles == cycles + 1


@pytest.mark.parametrize("organisation", ORGANISATIONS)
def test_a_timetable_does_each_product_once_and_no_cell_two_at_once(organisation):
    cells = {"serial": None, "simd": 3}.get(organisation, (2, 3))
    table = timetable(5, 7, organisation, cells, samples=4)
    assert sorted(slot[3:] for slot in table.slots) == list(np.ndindex(4, 5, 7))
    assert max(Counter(slot[:3] for slot in table.slots).values()) == 1
    assert all(slot.row < table.rows and slot.column < table.columns for slot in table.slots)
    assert sum(len(table.at(cycle)) for cycle in range(table.cycles)) == 140


def test_simd_broadcasts_and_systolic_sums_move_one_cell_down_each_cycle():
    simd = timetable(5, 4, "simd")
    assert all({slot.input for slot in simd.at(cycle)} == {cycle} for cycle in range(simd.cycles))
    places = {slot[3:]: slot[:3] for slot in timetable(3, 4, "systolic-ws", samples=2).slots}
    for (sample, index, neuron), (cycle, row, column) in places.items():
        assert (row, column) == (index, neuron)
        if index:
            assert places[sample, index - 1, neuron] == (cycle - 1, row - 1, column)


@pytest.mark.parametrize(("bits", "macs"), [(2, 224), (4, 80), (8, 24), (16, 4)])
def test_the_nm6403_does_more_macs_with_narrower_operands(bits, macs):
    assert hn.cost(design_of(4, 3, bits=bits, target="nm6403")).macs == macs


def test_cycles_worked_out_by_hand():
    layer = design_of(16, 6, precision="s8/7")
    assert hn.cost(layer, "ti-c54x").cycles == 6 * (16 + 8)
    assert hn.cost(layer, "dsp56000").cycles == 2 * 6 * (16 + 8)
    assert hn.cost(layer, "cnaps").cycles == 1 + 16 + 6
    assert hn.cost(layer, "cnaps", 4).cycles == 2 * (1 + 16) + 6
    assert hn.cost(layer, "nm6403", batch=100).cycles == 32 + 2 * 2 * (1 + 100)
    assert hn.cost(layer, "hls4ml", 24).interval == 4


def test_memory_and_energy_worked_out_by_hand():
    layer = design_of(16, 6, precision="s8/7")
    assert hn.cost(layer, "dsp56000").memory == (96 * 24, 6 * 24, 0, 22 * 24)
    energy = hn.cost(design_of(16, 6, precision="s8/7", target="tpu-v1")).energy
    assert energy == pytest.approx((96 * (0.2 + 0.1), 102 * 8 / 64 * 10, 0))
    assert hn.cost(layer, "ti-c54x").energy.instructions == 70 * 6 * (16 + 8)


def test_an_fpga_shows_the_schedule_and_the_resource_model(design):
    result = hn.cost(design, "ecp5-25f", [1, 4, 12, 99])
    assert [each.macs for each in result] == [1, 4, 12]
    for each in result:
        plan = schedule(design, each.macs)
        assert (each.cycles, each.interval) == (plan.cycles, plan.interval)
        assert sum(layer.cycles for layer in each.timing.layers) == plan.cycles
        assert tuple(each.resources.values()) == fpga.estimate(design, "ecp5", each.macs)


def test_no_target_is_busier_than_its_peak(design):
    for batch in (1, 1000):
        assert all(0 < each.utilisation <= 1 for each in hn.cost(design, macs=[1, 7], batch=batch))


@pytest.mark.parametrize(
    ("shape", "options", "target", "reason"),
    [
        (
            (8, 4, 2),
            {"bits": 12},
            "cmsis-q7",
            "Every layer: the weights have 12 bits, but cmsis-q7",
        ),
        (
            (8, 2),
            {"bits": 8},
            "cmsis-q15",
            "sums round by half_even, but cmsis-q15 rounds by floor",
        ),
        ((99, 2), {"precision": "Q15"}, "ti-c54x-ovm", "has 32, so it can overflow"),
        ((8, 2), {"precision": "s8/7:floor"}, "cmsis-q31", "saturate, but cmsis-q31 would wrap"),
        (
            (8, 2),
            {"precision": "s16/8:floor"},
            "cmsis-fast-q31",
            "drops the low 32 bits of each",
        ),
        ((8, 2), {"precision": "s8/4", "target": "hls4ml"}, "tpu-v1", "which can lose bits"),
        ((8, 2), {"precision": "s8/4:stochastic"}, "ecp5-25f", "no source of random bits"),
        ((8, 4, 2), {"activation": "tanh", "bits": 8}, "hls4ml", "not the one that hls4ml builds"),
        ((5000, 1), {"precision": "s8/7:floor"}, "cnaps", "64 processors, but cnaps has 4,096"),
        ((400, 50), {"precision": "s8/4"}, "ice40-up5k", "block RAMs, but ice40-up5k has 30"),
    ],
)
def test_a_design_that_does_not_fit_is_told_why(shape, options, target, reason):
    result = hn.cost(design_of(*shape, **options), target)
    assert reason in " ".join(result.misfits)
    assert result.report().conclusion.startswith(f"It does not fit {target}")


def test_what_fits_gives_the_same_bits_in_the_targets_arithmetic():
    verdicts = Counter()
    for precision in ("s6/3:floor", "s8/7:half_up", "s16/8", "s16/15:floor:wrap", "u7/7:floor"):
        design = design_of(9, 3, precision=precision)
        mac = design.layers[0].mac
        x = np.random.default_rng(1).integers(mac.input.min_code, mac.input.max_code, (200, 9))
        for estimate in hn.cost(design):
            verdicts[estimate.fits] += 1
            if estimate.fits and estimate.target.name != "hls4ml":
                formats = {name: getattr(mac, name) for name in ("input", "weight", "output")}
                theirs = hn.load_target(estimate.target).mac(mac.weights, **formats)
                assert (theirs(x) == design.raw(x)).all(), (precision, estimate)
    assert min(verdicts[True], verdicts[False]) > 20


def test_lanes_matter_only_where_the_accumulator_loses_bits():
    for target, fits in ("ti-c54x", True), ("ti-c54x-ovm", False):
        made = design_of(50, 2, precision="Q15", target=target)
        layer = Layer(made.layers[0].mac.replace(lanes=2), made.layers[0].unit)
        assert hn.cost(DesignSpec((layer,), made.reference), target).fits == fits


def test_the_cost_command(design, tmp_path):
    design.save(path := str(tmp_path / "d.hwn"))

    def run(*options):
        return CliRunner().invoke(main, ["cost", path, *options])

    one = json.loads(run("--target", "ice40-up5k", "--macs", "4", "--json").stdout)
    assert one["cycles"] == schedule(design, 4).cycles
    assert all(one[key] >= 0 for key in ("interval", "luts", "ffs", "dsps", "brams"))
    assert json.loads(run("--target", "cnaps", "--json").stdout)["luts"] is None
    html = tmp_path / "r.html"
    options = "--target", "ice40-up5k,ti-c54x", "--macs", "1..12", "--html", str(html), "--json"
    several = json.loads(run(*options).stdout)["estimates"]
    assert [each["macs"] for each in several] == [1, 2, 4, 8, 12, 1]
    assert "The effect of more MACs" in html.read_text(encoding="utf-8")
    assert "Why it does not fit" in run().stdout
    for mistake in ("--macs", "0"), ("--macs", "9..2"), ("--batch", "0"), ("--target", "x"):
        assert run(*mistake).exit_code == 2


def test_a_float_network_is_refused(design):
    with pytest.raises(hn.HwNeuronError, match="needs a fixed-point design"):
        hn.cost(design.reference, "cnaps")
