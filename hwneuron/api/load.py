"""Opening models, designs and data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hwneuron.design.design import DesignSpec
from hwneuron.errors import HwNeuronError
from hwneuron.files import StrPath
from hwneuron.io.data.columns import Choice
from hwneuron.io.data.dataset import Dataset, load_dataset, parse_scale
from hwneuron.io.data.sheet import Spelling
from hwneuron.io.models.arrays import Activations
from hwneuron.io.models.sources import load_model
from hwneuron.reference.network import Network


def load(
    source: Any,
    *,
    activations: Activations = None,
    weights: StrPath | None = None,
    classes: Sequence[int | float | str] | None = None,
) -> Any:
    """A float `Network` from a model, or the `Design` in a saved design.

    `source` is a file (ONNX, Keras, .npz, safetensors, a design), a scikit-learn MLP or pipeline,
    a `torch.nn.Sequential`, or a list or dict of arrays. Bare weights need their `activations`.
    `weights` is the file that goes with a Keras JSON. `classes` names the outputs' labels.
    """
    model = load_model(source, activations, weights)
    if isinstance(model, Network):
        return model if classes is None else _named(model, classes)
    from hwneuron.api.design import Design

    design = Design.of(model)
    return design if classes is None else design.replace(reference=_named(model.reference, classes))


def _named(network: Network, classes: Sequence[int | float | str]) -> Network:
    if isinstance(classes, str) or len(set(classes)) < len(classes):
        raise HwNeuronError(f"classes must be a list of distinct labels, not {classes!r}")
    return replace(network, classes=tuple(classes), regression=False)


def load_data(
    source: Any,
    model: Network | DesignSpec | None = None,
    *,
    labels: Any = None,
    ignore: Choice = None,
    scale: float | str | None = None,
    limit: int | None = None,
    inputs_only: bool = False,
    training: bool | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Samples and labels from CSV, TSV, .xlsx, .npy, .npz, an array or a frame.

    With a `model`, its inputs and classes tell which column holds the labels, and a design's scale
    is the default. `labels` is a column's name or number, "first", "last", "none", a file or an
    array, and `ignore` names columns to leave out. `limit` keeps the first rows, or an even spread
    if the rows are sorted by label.
    `inputs_only` drops the labels unchecked, and `limit` then always keeps the first rows.
    `training` prefers an .npz's x_train to its x_test, and is the default with no model.
    """
    if not isinstance(model, Network | DesignSpec | None):
        raise HwNeuronError(f"model must be a network or a design, from hn.load, not {model!r}")
    network = model.reference if isinstance(model, DesignSpec) else model
    spelling = Spelling(header, decimal, encoding, sheet)
    return load_dataset(
        source, network, spelling,
        labels=labels, ignore=ignore, scale=scale_for(model, scale),
        limit=limit, inputs_only=inputs_only,
        training=model is None if training is None else training,
    )  # fmt: skip


def scale_for(model: Network | DesignSpec | None, scale: float | str | None) -> float:
    """The one factor that data is multiplied by: the one given, or else a design's own."""
    if scale is not None:
        return parse_scale(scale)
    return model.scale if isinstance(model, DesignSpec) else 1.0
