"""Random designs that keep every signal busy, and the outside programs that check exports."""

import subprocess
from itertools import pairwise

import numpy as np
import oracle
from support import random_codes, random_format

import hwneuron as hn
from hwneuron.design.design import Layer
from hwneuron.design.mac import MacSpec
from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.default import default_unit
from hwneuron.design.units.plain import plain_unit
from hwneuron.design.wire import Wire

SIGNALS = ("input", "weight", "bias", "output", "product", "accumulator", "lanes")
STRICT_C = "-std=c99 -pedantic -Wall -Wextra -Wconversion -Wshadow -Werror -fsanitize=undefined"


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout


def lint(folder):
    files = sorted(path.name for path in folder.glob("*.v"))
    run(folder, "verilator", "--lint-only", "-Wall", "--timing", *files)


def run_strict_c(folder):
    files = sorted(path.name for path in folder.glob("*.c"))
    run(folder, "cc", *STRICT_C.split(), "-o", "strict", *files)
    assert run(folder, "./strict").startswith("PASS")


def random_gates(rng, fx, fy):
    """A unit that means nothing, of every kind of gate."""
    wires = [x := Wire.input(fx.span)]
    for _ in range(rng.randint(1, 12)):
        a, b, c = wires[-1], rng.choice(wires), rng.choice(wires)
        if rng.random() < 0.4:
            size = 1 << rng.randint(0, a.span.bits)
            b = a.constant(rng.choice([size, -size, size - 1, rng.randint(-size, size)]))
        op = rng.choice(
            ["add", "sub", "mul", "and", "min", "max", "less", "shl", "shr", "select", "lookup"]
        )
        if op == "select":
            wire = rng.choice([b, b < c]).select(a, c)
        elif op == "lookup":
            wire = (a & 7).lookup([rng.randint(-99, 99) for _ in range(rng.randint(8, 11))]) + b
        elif op in ("shl", "shr"):
            wire = a.gate(op, rng.choice([b & 3, (b & 3) + 2, rng.randint(0, 5)]))
        else:
            wire = a.gate(op, b) if rng.random() < 0.7 else b.gate(op, a)
        wires.append(wire if wire.span.bits < 40 else wire >> 20)
    total = wires[-1] + rng.choice([0, x, rng.choice(wires)])
    y = total.cast(fy.frac + total.span.bits - fy.width - rng.randint(0, 2), fy)
    return UnitSpec("random", "random gates", None, fx, fy, y.circuit())


def random_design(rng, widest=None):
    """One in six formats is placed anywhere; the others lie near their signal's size."""
    widest = widest or rng.choice([2, 5, 8, 8, 12, 16, 24, 64])
    sizes = [rng.choice([1, 2, 3, 5, 8, 13]) for _ in range(rng.randint(2, 4))]

    def fmt(integer_bits, more=0):
        made = random_format(rng, (max(widest // 2, 1), min(widest + more, 64)))
        if rng.random() < 1 / 6:
            return made.replace(frac=rng.randint(-20, made.width + 20))
        return made.replace(frac=made.width - integer_bits - rng.randint(-1, 1))

    def top(signal):
        return signal.width - signal.frac

    def layer(fx, n_in, n_out):
        fw = fmt(2 - top(fx))
        fb, fu, fy = fmt(1), fmt(3), fmt(1)
        product, accumulator = (
            fmt(bits, widest) if has_casts and rng.random() < 0.7 else None for bits in (1, 3)
        )
        w, b = random_codes(rng, fw, n_in, n_out), random_codes(rng, fb, n_out)
        lanes = rng.choice([1, 2, 3, 4, 20]) if has_lanes else 1
        mac = MacSpec(w, b, fx, fw, fb, fu, product, accumulator, lanes)
        if layers and rng.random() < 0.25:  # so that layers share their parts
            last = layers[-1].mac
            return Layer(
                mac.replace(output=last.output, accumulator=last.accumulator), layers[-1].unit
            )
        if rng.random() < 0.25:
            return Layer(mac, random_gates(rng, fu, fy))
        function = hn.Activation(rng.choice(["linear", "relu", "leaky_relu", "tanh", "logistic"]))
        return Layer(mac, (default_unit if widest <= 12 else plain_unit)(function, fu, fy))

    def outputs(layer, x):
        mac = layer.mac
        signals = {name: getattr(mac, name) for name in SIGNALS}
        sums = np.array(oracle.mac(x, mac.weights, mac.biases, **signals), object)
        return layer.unit.circuit.wires(sums.ravel())[-1].reshape(sums.shape)

    layers, fx = [], fmt(rng.choice([2, 2, -3, 70]))
    has_casts, has_lanes = rng.random() < 0.6, rng.random() < 0.4
    x = random_codes(rng, fx, 6, sizes[0])
    for n_in, n_out in pairwise(sizes):
        for _ in range(10):  # until the outputs depend on the inputs
            made = layer(fx, n_in, n_out)
            y = outputs(made, x)
            if len(set(map(tuple, y))) > min(widest // 2, 3):
                break
        layers.append(made)
        x, fx = y, made.unit.output
    shapes = [np.zeros(layer.mac.weights.shape) for layer in layers]
    return hn.Design(layers, hn.Network.from_arrays(shapes))
