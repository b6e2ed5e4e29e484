"""Times whole commands, from process start to exit."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from statistics import median

# Run in this order, in a folder that `demo --save` has filled.
WARM = (
    "--help",
    "demo",
    "compare digits.onnx digits.csv --bits 8",
    "run digits.hwn digits.csv -o outputs.csv",
    "unit sigmoid --input s16/12 --output u16/15",
    "search digits.onnx digits.csv --max-drop 0.5",
    "cost digits.hwn --target ice40-up5k",
    "export digits.hwn --to verilog --macs 4 -o verilog",
    "verify verilog",
    "train digits",
)


def command_seconds() -> Iterator[tuple[str, float]]:
    """The first run has an empty kernel cache; the others are the median of three."""
    with tempfile.TemporaryDirectory() as folder:

        def seconds(arguments: str) -> float:
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "hwneuron", *arguments.split()],
                cwd=folder,
                env=os.environ | {"HWNEURON_CACHE": folder},
                stdout=subprocess.DEVNULL,
                check=True,
            )
            return time.perf_counter() - start

        yield "`hwneuron demo`, first run ever", seconds("demo")
        seconds("demo --save .")
        for arguments in WARM:
            yield f"`hwneuron {arguments}`", median(seconds(arguments) for _ in range(3))
