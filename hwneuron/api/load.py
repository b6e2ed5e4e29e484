"""Opening models, designs and data."""

from typing import Any

from hwneuron.design.design import DesignSpec
from hwneuron.io.data.dataset import Dataset, load_dataset
from hwneuron.io.data.delimited import Spelling
from hwneuron.io.models.files import load_model
from hwneuron.reference.network import Network


def load(source: Any) -> Any:
    """A float `Network` from a model, or the `Design` that a saved design holds."""
    model = load_model(source)
    if isinstance(model, DesignSpec):
        from hwneuron.api.design import Design

        return Design.of(model)
    return model


def load_data(
    source: Any,
    model: Network | DesignSpec | None = None,
    *,
    labels: Any = None,
    scale: float | str | None = None,
    limit: int | None = None,
    spread: bool = True,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Samples and labels."""
    if scale is None:
        scale = model.scale if isinstance(model, DesignSpec) else 1.0
    network = model.reference if isinstance(model, DesignSpec) else model
    spelling = Spelling(header, decimal, encoding)
    return load_dataset(
        source, network, labels=labels, scale=scale, limit=limit, spread=spread, spelling=spelling
    )
