"""Networks from a live `torch.nn.Sequential`, in evaluation mode. Nothing here imports torch."""

from typing import Any

from hwneuron.errors import HwNeuronError
from hwneuron.io.models.arrays import as_array
from hwneuron.io.models.chain import (
    Head,
    Step,
    assemble,
    batch_norm,
    clip,
    dense,
    uniform_slope,
)
from hwneuron.reference.activation import SELU, Activation
from hwneuron.reference.network import Network

_PLAIN: dict[str, list[Step]] = {
    **{name: [Activation(name)] for name in ("ReLU", "Sigmoid", "Tanh", "Softsign", "SiLU")},
    **{name: [] for name in ("Identity", "Dropout", "AlphaDropout", "Flatten")},
    "SELU": [SELU],
    "Hardsigmoid": [Activation("hard_sigmoid", alpha=1 / 6)],
}


def from_torch(module: Any) -> Network:
    return assemble(_steps(module, ""))


def _steps(module: Any, name: str) -> list[Step]:
    # A module computes what the class that defines its `forward` does.
    owner = next(kind for kind in type(module).__mro__ if "forward" in vars(kind))
    stock = owner.__module__.startswith("torch.nn.modules.") and not module._forward_hooks
    if stock and owner.__name__ == "Sequential":
        # named_children would skip a module that is used twice, as one ReLU often is.
        return [
            step
            for key, child in module._modules.items()
            for step in _steps(child, f"{name}.{key}".removeprefix("."))
        ]
    steps = _layer(module, owner.__name__, name) if stock else None
    if steps is None:
        what = f"layer {name!r}" if name else "the model"
        raise HwNeuronError(
            f"{what} ({type(module).__name__}) is not supported: hwneuron takes a Sequential of "
            "Linear, BatchNorm1d and activations; export any other dense model to ONNX"
        )
    return steps


def _layer(module: Any, kind: str, name: str) -> list[Step] | None:
    def array(attribute: str) -> Any:
        value = getattr(module, attribute)
        return None if value is None else as_array(value)

    match kind:
        case "Linear":
            label = f"layer{name}" if name[:1].isdecimal() else name
            return dense(array("weight").T, array("bias"), label)
        case "_BatchNorm" if module.running_mean is not None:
            mean, variance = array("running_mean"), array("running_var")
            return batch_norm(mean, variance, module.eps, array("weight"), array("bias"))
        case "Softmax" | "LogSoftmax" if module.dim in (1, -1, None):
            return [Head("softmax" if kind == "Softmax" else "log_softmax")]
        case "LeakyReLU":
            return [Activation("leaky_relu", alpha=module.negative_slope)]
        case "PReLU":
            return [uniform_slope(array("weight"))]
        case "ELU":
            return [Activation("elu", alpha=module.alpha)]
        case "Hardtanh":  # and ReLU6
            return [clip(module.min_val, module.max_val)]
        case "Softplus" if module.beta == 1 and module.threshold >= 20:
            return [Activation("softplus")]
        case "GELU" if module.approximate == "none":
            return [Activation("gelu")]
    return _PLAIN.get(kind)
