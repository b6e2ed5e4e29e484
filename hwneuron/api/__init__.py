"""The objects that users hold."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["learning", "units"])
