from .api.design import Design as Design
from .api.mac import Mac as Mac
from .errors import HwNeuronError as HwNeuronError
from .fixed.format import Format as Format
from .reference.activation import Activation as Activation
from .reference.network import Dense as Dense
from .reference.network import Network as Network
from .reference.network import Neuron as Neuron

__version__: str
