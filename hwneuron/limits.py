"""The sizes past which hwneuron refuses at once. All are far above real use."""

from hwneuron.errors import HwNeuronError

MAX_LAYERS = 1024
MAX_LAYER_SIDE = 1 << 20  # inputs or neurons
MAX_WEIGHTS = 1 << 26  # in one network
MAX_TABLE_ENTRIES = 1 << 20  # in one activation unit
MAX_UNIT_NODES = 512
MAX_WIRE_BITS = 512  # inside an activation unit


def check_limit(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise HwNeuronError(f"{what} is {size:,}, past the limit of {limit:,}")


def check_layer_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or 0 in shape:
        raise HwNeuronError(f"weights must be shaped [inputs, neurons], not {list(shape)}")
    check_limit("a layer's number of inputs or neurons", max(shape), MAX_LAYER_SIDE)
    check_limit("a layer's number of weights", shape[0] * shape[1], MAX_WEIGHTS)
