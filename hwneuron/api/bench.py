"""Times the MAC core on the user's own shape, formats and threads."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.api.mac import Mac
from hwneuron.api.result import Reportable
from hwneuron.engine.speed import best_multiplier, median_seconds, peak_macs_per_second
from hwneuron.errors import HwNeuronError, whole_number
from hwneuron.fixed.format import Format
from hwneuron.limits import check_layer_shape, check_limit
from hwneuron.report.document import Report, Table

_MOST_CODES = 1 << 31
_MOST_SECONDS = 3600


@dataclass(frozen=True)
class Benchmark(Reportable):
    """`seconds` is the median for one call, checks and output cast included."""

    samples: int
    inputs: int
    neurons: int
    formats: dict[str, str | None]
    lanes: int
    threads: int
    isa: str
    path: str
    kernel: str
    seconds: float
    gmacs: float
    peak_instruction: str
    peak_gmacs: float
    peak_share: float

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def report(self) -> Report:
        facts = [
            *((signal, fmt or "exact") for signal, fmt in self.formats.items()),
            ("lanes", self.lanes),
            ("threads", self.threads),
            ("path", f"{self.path}: {self.kernel}"),
            ("one call", f"{self.seconds * 1e3:.4g} ms"),
            ("peak", f"{self.peak_gmacs:.1f} GMAC/s ({self.peak_instruction})"),
        ]
        return Report(
            f"MAC benchmark: {self.samples} samples x {self.inputs} inputs "
            f"x {self.neurons} neurons",
            f"{self.gmacs:.4g} GMAC/s on the {self.path} path: "
            f"{self.peak_share:.0%} of this CPU's measured integer peak.",
            [
                Table(
                    "Details",
                    ["setting", "value"],
                    facts,
                    "The peak is that instruction alone, on operands in the L1 cache. "
                    "A sum that needs n passes can reach 1/n of it.",
                )
            ],
        )


def bench(
    samples: int = 2048,
    inputs: int = 784,
    neurons: int = 256,
    *,
    input: Format | str = "s16/15",
    weight: Format | str = "s16/15",
    output: Format | str | None = None,
    seconds: float = 1.0,
    **options: Any,
) -> Benchmark:
    """Time a `Mac` on seeded, full-range random codes for about `seconds`.

    `output` defaults to the input's format. `options` are those of `Mac`.
    """
    sizes = {"samples": samples, "inputs": inputs, "neurons": neurons}
    samples, inputs, neurons = (whole_number(name, size, 1) for name, size in sizes.items())
    check_layer_shape((inputs, neurons))
    check_limit("the number of input and output codes", samples * (inputs + neurons), _MOST_CODES)
    if not 0 < seconds <= _MOST_SECONDS:
        raise HwNeuronError(f"seconds must be above 0 and at most {_MOST_SECONDS}, not {seconds}")
    generator = np.random.default_rng(0)

    def codes(fmt: Format, *shape: int) -> NDArray[Any]:
        return generator.integers(fmt.min_code, fmt.max_code, shape, fmt.dtype, endpoint=True)

    weights = codes(Format.parse(weight), inputs, neurons)
    mac = Mac(weights, input=input, weight=weight, output=output or input, **options)
    x, kernel = codes(mac.spec.input, samples, inputs), mac.kernel
    call = median_seconds(lambda: mac(x), 0.7 * seconds)
    rate, peak = x.size * neurons / call, peak_macs_per_second(mac, 0.3 * seconds)
    signals = {
        s: vars(mac.spec)[s] for s in ("input", "weight", "product", "accumulator", "output")
    }
    return Benchmark(
        samples=samples,
        inputs=inputs,
        neurons=neurons,
        formats={signal: fmt and str(fmt) for signal, fmt in signals.items()},
        lanes=mac.spec.lanes,
        threads=mac.threads,
        isa=mac.isa.name,
        path=mac.path,
        kernel=kernel,
        seconds=call,
        gmacs=rate / 1e9,
        peak_instruction=best_multiplier(mac).name,
        peak_gmacs=peak / 1e9,
        peak_share=rate / peak,
    )
