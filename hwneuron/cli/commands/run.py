"""`hwneuron run`: a design's outputs, or its inner codes, for a user's own testbench."""

from typing import Any

import click

from hwneuron.cli.inputs import data_options, open_inputs
from hwneuron.cli.output import OUTPUT_FILE
from hwneuron.errors import HwNeuronError


@click.command(short_help="Write a design's outputs, or every layer's codes.")
@click.argument("design_path", metavar="DESIGN")
@click.argument("data")
@click.option(
    "-o",
    "--output",
    type=OUTPUT_FILE,
    help="A .csv, .tsv, .txt, .npy, .npz, .hex or .mem file.  [default: CSV on stdout]",
)
@click.option("--codes", "--raw", is_flag=True, help="Write the output codes, not their values.")
@click.option("--layers", is_flag=True, help="Write the input's and every layer's codes.")
@click.option(
    "--signal",
    "names",
    multiple=True,
    metavar="NAME",
    help="Write the codes of input, layer1_sum, layer1_output, ... or output. May be repeated.",
)
@click.option("--predict", is_flag=True, help="Write each sample's class.")
@click.option("--input-codes", is_flag=True, help="DATA holds the datapath's input codes.")
@data_options
def command(
    design_path: str, data: str, output: str | None, codes: bool, layers: bool,
    names: tuple[str, ...], predict: bool, input_codes: bool, **settings: Any,
) -> None:  # fmt: skip
    """Run a saved DESIGN on DATA, and write a row for each sample.

    By default the rows are the outputs' values, after any softmax. Codes are the hardware's own
    integers; their formats are printed on stderr.
    """
    from hwneuron.api import run
    from hwneuron.api.design import Design
    from hwneuron.report.signal_files import check_destination, save_signals, write_table

    if input_codes and settings["scale"] is not None:
        raise click.UsageError("codes are not scaled; give --input-codes or --scale, not both")
    settings["scale"] = 1 if input_codes else settings["scale"]
    design, x, *_ = open_inputs(design_path, data, inputs_only=True, **settings)
    if not isinstance(design, Design):
        raise HwNeuronError(
            f"{design_path} is a float model, and run needs a design; "
            "make one with: hwneuron compare MODEL DATA --bits 8 -o design.hwn"
        )
    wanted = dict.fromkeys([*(run.code_formats(design) if layers else ()), *names])
    wanted |= {"output": None} if codes and not layers else {}
    if output:
        check_destination(output, len(wanted) + predict, bool(wanted) and not predict)
    inputs = run.input_codes(design, x, input_codes)
    signals = run.code_signals(design, inputs, list(wanted))
    if predict:
        signals.append(run.class_signal(design, inputs))
    signals = signals or [run.output_signal(design, inputs)]
    if output:
        save_signals(signals, output)
        click.echo(f"Wrote {len(x):,} samples to {output}.", err=True)
    else:
        write_table(signals, click.open_file("-", "w", "utf-8"))
    for name, values, fmt in signals:
        if fmt is not None:
            click.echo(f"{name}: {values.shape[1]} codes in {fmt}", err=True)
