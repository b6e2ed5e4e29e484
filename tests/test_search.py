import csv
import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from click.testing import CliRunner
from support import MODELS, needs_models

import hwneuron as hn
from hwneuron.cli.main import main
from hwneuron.design.accumulation import Accumulation
from hwneuron.explore import executors
from hwneuron.explore.evaluator import Evaluator
from hwneuron.explore.options import read_plan
from hwneuron.explore.sweep import SweepJob

NET, X, LABELS = hn.load_demo()
RNG = np.random.default_rng(0)
SMALL = hn.Network.from_arrays([RNG.normal(size=(5, 8)), RNG.normal(size=(8, 1))], None, "relu")
SMALL_X = RNG.normal(size=(900, 5))


@pytest.fixture(scope="module")
def found():
    return hn.search(NET, X, LABELS, max_drop=1)


def test_the_report_is_of_the_chosen_design_on_the_held_out_rows(found):
    rows, facts = found.split.held_out, found.as_dict()["chosen"]
    assert sorted(np.concatenate(found.split)) == list(range(540))
    result = hn.compare(found.design, X[rows], LABELS[rows])
    assert facts["drop"] == pytest.approx(100 * (result.float_accuracy - result.fixed_accuracy))
    assert facts["drop_low"] < facts["drop"] < facts["drop_high"]
    assert (
        facts["weight_bits"] == found.design.weight_bits < hn.quantize(NET, X, bits=5).weight_bits
    )
    assert max(map(len, str(found).splitlines())) <= 100


def test_the_front_is_one_and_no_accumulator_can_overflow(found):
    others = [point.trial for point in found.front if point is not found.chosen]
    assert (np.diff([trial.cost for trial in others]) > 0).all()
    assert (np.diff([trial.outcome.distortion for trial in others]) < 0).all()
    for layer in (layer for point in found.front for layer in point.design.layers):
        assert layer.mac.accumulator and not Accumulation(layer.mac).can_overflow


def test_held_out_rows_cannot_sway_the_choice_and_a_miss_is_told():
    first = hn.search(SMALL, SMALL_X, min_sqnr=30)
    x = SMALL_X.copy()
    x[first.split.held_out] *= 9
    second = hn.search(SMALL, x, min_sqnr=30)
    assert second.chosen.trial == first.chosen.trial
    assert first.holds_budget and "holds the budget" in str(first)
    assert not second.holds_budget and "MISSES the budget" in str(second)


def test_budgets_on_the_error():
    loose, tight = (hn.search(SMALL, SMALL_X, max_error=limit) for limit in (0.5, 1e-3))
    assert loose.design.weight_bits < tight.design.weight_bits
    rows = SMALL_X[tight.split.scoring]
    assert abs(tight.design(rows) - SMALL(rows)).max() <= 1e-3
    assert "No design was safely within" in str(hn.search(SMALL, SMALL_X, max_error=0))


def test_a_cost_of_ones_own_narrows_what_it_counts():
    def accumulator_bits(design):
        return sum(layer.mac.accumulator.width for layer in design.layers)

    usual, own = (hn.search(SMALL, SMALL_X, min_sqnr=30, cost=c) for c in (None, accumulator_bits))
    assert own.chosen.trial.cost == accumulator_bits(own.design) < accumulator_bits(usual.design)


def test_a_cost_that_only_all_layers_together_can_lower():
    def widest(design):
        return max(layer.mac.weight.width for layer in design.layers)

    result = hn.search(SMALL, SMALL_X, min_sqnr=32, cost=widest)
    uniform = next(
        n
        for n in range(2, 16)
        if hn.compare(hn.quantize(SMALL, SMALL_X, bits=n), SMALL_X).sqnr_db > 33
    )
    assert widest(result.design) <= uniform


def test_a_target_dictates_the_arithmetic():
    result = hn.search(SMALL, SMALL_X, min_sqnr=20, target="cmsis-q15")
    assert {layer.mac.weight.width for layer in result.design.layers} == {16}
    assert not hn.compare(result.design, SMALL_X).misfits


def test_fine_tuning_sees_only_the_calibration_rows(monkeypatch):
    from hwneuron.training import finetune

    real, seen = finetune.fine_tune, []
    monkeypatch.setattr(
        finetune, "fine_tune", lambda d, x, *a, **k: seen.append(x) or real(d, x, *a, **k)
    )
    result = hn.search(SMALL, SMALL_X, min_sqnr=20, fine_tune=2)
    assert any(trial.candidate.epochs == 2 for trial in result.trials)
    assert all(np.array_equal(x, SMALL_X[result.split.calibration]) for x in seen)


def test_ctrl_c_keeps_what_was_found(monkeypatch):
    calls = iter(range(20))

    def impatient(design):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return design.weight_bits

    result = hn.search(SMALL, SMALL_X, min_sqnr=20, cost=impatient)
    assert result.interrupted and result.evaluated == 20 and result.holds_budget

    calls, real = iter(range(2)), SweepJob.__call__
    monkeypatch.setattr(
        SweepJob, "__call__", lambda job, plan: impatient(result.design) and real(job, plan)
    )
    grid = hn.sweep(SMALL, SMALL_X, bits=range(2, 9))
    assert grid.interrupted and len(grid.rows) == 2 and "interrupted" in str(grid)


def test_unchanged_layers_are_not_recomputed():
    evaluator = Evaluator(NET, X, X, None, 0)
    for width in (3, 4, 5):
        evaluator.scores(evaluator.design(read_plan(NET, None, weight=[8, width])))
    for cache in (evaluator.layer, evaluator.quantizer.layer):
        assert cache.cache_info().misses == 1 + 3


def test_each_point_of_a_sweep_is_what_compare_gives():
    grid = hn.sweep(NET, X, LABELS, bits=[3, 6], rounding=["floor", "stochastic"], hidden=4, seed=3)
    assert len(grid.rows) == 4
    for point in grid.points:
        result = hn.compare(hn.quantize(NET, X, seed=3, **point.settings), X, LABELS)
        assert point.figures[:4] == (
            result.fixed_accuracy,
            pytest.approx(result.agreement),
            result.sqnr_db,
            result.max_error,
        )


def test_a_point_that_cannot_be_built_does_not_stop_a_sweep():
    bad, good = hn.sweep(NET, X, accumulator=[3, 20]).rows
    assert "no 3-bit accumulator" in bad["problem"] and good["sqnr_db"] > 40


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (hn.search, {"max_drop": -1}, "at least 0"),
        (hn.search, {"min_sqnr": float("nan")}, "finite number"),
        (hn.search, {"cost": "area"}, "unknown cost"),
        (hn.search, {"cost": lambda design: None}, "must give a finite number"),
        (hn.search, {"x": X[:11]}, "at least 12 samples"),
        (hn.search, {"executor": 4}, "must be a concurrent.futures executor"),
        (hn.sweep, {"bits": []}, "no values"),
        (hn.sweep, {"scheduler": "no-such-protocol://"}, "Dask scheduler|dask"),
        (hn.sweep, {"widths": [1]}, "unknown option"),
        (hn.sweep, {"lanes": range(1, 10**12)}, "past the limit"),
    ],
)
def test_mistakes(function, options, message):
    with pytest.raises(hn.HwNeuronError, match=message):
        function(NET, **{"x": X} | options)


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    run("demo --save . --json")
    facts = run(
        "search digits.onnx digits.csv --scale 2 -o best.hwn --csv f.csv --plot f.png --json"
    )
    assert hn.load("best.hwn").weight_bits == facts["chosen"]["weight_bits"]
    assert hn.load("best.hwn").scale == 2
    assert len(list(csv.DictReader((tmp_path / "f.csv").read_text().splitlines()))) == len(
        facts["front"]
    )
    facts = run(
        "sweep digits.hwn digits.csv --precision s9/4,ap_fixed<16,6> --weight 3-4 "
        "--plot g.png --json"
    )
    assert [(row["precision"], row["weight"]) for row in facts["rows"]] == [
        (precision, weight) for precision in ("s9/4", "ap_fixed<16,6>") for weight in (3, 4)
    ]


class Counted:
    """A job that counts the times it is pickled."""

    sent = 0

    def __reduce__(self):
        Counted.sent += 1
        return Counted, ()

    def __call__(self, item):
        return item * 2


def test_a_process_pool_is_not_sent_the_data_with_every_item():
    with (
        ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool,
        executors.workers(Counted(), pool) as mapper,
    ):
        for _ in range(5):
            assert dict(mapper(range(40))) == {item: item * 2 for item in range(40)}
    assert 1 <= Counted.sent <= 20


def test_threads_and_processes_give_the_same_results():
    alone = hn.search(SMALL, SMALL_X, min_sqnr=25).as_dict()
    with ThreadPoolExecutor(3) as pool:
        assert hn.search(SMALL, SMALL_X, min_sqnr=25, executor=pool).as_dict() == alone
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert hn.search(SMALL, SMALL_X, min_sqnr=25, executor=pool).as_dict() == alone
    assert not executors._RESIDENT


def test_dask_gives_the_same_results_with_data_sent_once_and_a_worker_killed(monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed")
    marker, sent, reduce = tmp_path / "killed", [], Evaluator.__reduce__
    monkeypatch.setattr(Evaluator, "__reduce__", lambda self: sent.append(1) or reduce(self))

    def fatal_once(design):
        if design.layers[0].mac.weight.width == 5 and not marker.exists():
            marker.touch()
            os._exit(1)
        return design.weight_bits

    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
        local_directory=tmp_path,
    ) as cluster:  # fmt: skip
        address = cluster.scheduler_address
        remote = hn.search(SMALL, SMALL_X, min_sqnr=25, cost=fatal_once, scheduler=address)
        # Dask pickles its one message up to three times, as it falls back to cloudpickle.
        assert marker.exists() and len(sent) <= 3 and remote.evaluated > 50
        with distributed.Client(cluster) as client:
            swept = hn.sweep(NET, X, LABELS, bits=[3, 4], executor=client)
    assert remote.as_dict()["front"] == hn.search(SMALL, SMALL_X, min_sqnr=25).as_dict()["front"]
    assert swept.rows == hn.sweep(NET, X, LABELS, bits=[3, 4]).rows


@needs_models
def test_the_sigmoid_mnist_model():
    network = hn.load(MODELS / "marabou" / "robust_model_sigmoid_linear.onnx")
    x, labels = hn.load_data(MODELS / "mnist" / "mnist_5k.csv.gz", scale=1 / 255)
    result = hn.search(network, x, labels, max_drop=0.5)
    assert result.design.weight_bits <= 170_000 and result.holds_budget
