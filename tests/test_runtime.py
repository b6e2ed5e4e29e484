"""The kernels under threads, forks, broken caches and other CPUs."""

import json
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import llvmlite.binding as llvm
import numpy as np
import pytest
from click.testing import CliRunner
from llvmlite import ir

import hwneuron as hn
from hwneuron.cli.main import main
from hwneuron.kernels import library
from hwneuron.kernels.isa import ISAS, Isa

JOB = """
import numpy as np, hwneuron as hn
x, w = np.full((3000, 300), 3), np.full((300, 70), -2)
mac = hn.Mac(w, input="s8/0", weight="s8/0", output="s16/0", threads=2)
assert (mac(x) == -1800).all()
"""


def run_python(code):
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


def test_calls_from_several_threads():
    generator = np.random.default_rng(0)
    w, batches = (
        generator.integers(-99, 99, (200, 50)),
        generator.integers(-99, 99, (32, 4000, 200), np.int8),
    )
    mac = hn.Mac(w, input="s8/0", weight="s8/0", output="s32/0", threads=3)
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(mac, batches))
    for batch, result in zip(batches, results, strict=True):
        np.testing.assert_array_equal(result, batch @ w.astype(float))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_and_an_exiting_process_can_call():
    run_python(f"""{JOB}
import atexit, os
if not os.fork():
    os._exit(int((mac(x) != -1800).any()))
assert os.wait()[1] == 0

@atexit.register
def last_call():
    try:
        os._exit(int((mac(x) != -1800).any()))
    finally:
        os._exit(1)
""")


def test_a_damaged_or_unwritable_cache_is_harmless(tmp_path, monkeypatch):
    compiled = []

    def only_the_driver(isa, machine):
        source = ir.Module()
        library.emit_driver(source, isa)
        compiled.append(isa)
        return llvm.parse_assembly(str(source))

    def compilations(folder):
        monkeypatch.setenv("HWNEURON_CACHE", str(folder))
        assert library.Library(ISAS["portable"]).address("run")
        return len(compiled)

    monkeypatch.setattr(library, "optimised_module", only_the_driver)
    assert [compilations(tmp_path), compilations(tmp_path)] == [1, 1]
    (cached,) = tmp_path.iterdir()
    cached.write_bytes(cached.read_bytes()[:-100])
    assert [compilations(tmp_path), compilations(tmp_path)] == [2, 2]
    assert [compilations(cached / "under a file") for _ in range(2)] == [3, 4]


def test_new_widths_and_modes_compile_nothing(monkeypatch):
    hn.Format(8, 4).quantize(1.0)
    monkeypatch.setattr(library, "Library", None)
    for width in range(3, 65):
        fmt = hn.Format(width, 1, rounding="half_away")
        for accumulator in (None, fmt):
            mac = hn.Mac([[2], [1]], input=fmt, weight=fmt, accumulator=accumulator, output=fmt)
            assert mac(fmt.quantize([0.5, 1.0])).tolist() == [2]


def test_help_imports_nothing_heavy():
    run_python("""
import sys
from hwneuron.cli.main import main
main(["--help"], standalone_mode=False)
assert not {"numpy", "llvmlite", "rich", "jinja2"} & set(sys.modules)
""")


def test_the_portable_kernels_compile_for_aarch64():
    isa = Isa("portable", 128, 32)
    machine = library.target_machine(isa, "aarch64-unknown-linux-gnu")
    assembly = machine.emit_assembly(library.optimised_module(isa, machine))
    for tile in ("tile_dot16_6x4", "tile_mul32_6x4"):
        assert assembly.split(f"\n{tile}:")[1].split(".size")[0].count("smlal") >= 24


def test_memory_stays_flat_for_strided_input():
    x = np.ones((1_000_000, 64), np.int8)[:, ::2]
    mac = hn.Mac(np.ones((32, 1), int), input="s8/0", weight="s8/0", output="s8/0")
    tracemalloc.start()
    assert (mac(x) == 32).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes * 0.7


def test_bench_reports_its_path_and_rate():
    arguments = "bench --shape 50x30x7 --bits 12 --accumulator s16/10 --threads 1 --seconds 0.02"
    result = json.loads(CliRunner().invoke(main, [*arguments.split(), "--json"]).stdout)
    assert (result["path"], result["threads"], result["formats"]["weight"]) == (
        "stepwise",
        1,
        "s12/11",
    )
    assert result["gmacs"] == pytest.approx(50 * 30 * 7 / result["seconds"] / 1e9)
    assert result["peak_share"] == pytest.approx(result["gmacs"] / result["peak_gmacs"])
    assert "GMAC/s on the stepwise path" in CliRunner().invoke(main, arguments).stdout
    refused = CliRunner().invoke(main, "bench --shape 999999999x784x256")
    assert refused.exit_code == 2
    assert "past the limit" in refused.stderr


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_pipe_does_not_cost_the_files(tmp_path, options):
    command = [sys.executable, "-m", "hwneuron", "demo", "--save", str(tmp_path), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0
    assert (tmp_path / "digits.hwn").exists()
