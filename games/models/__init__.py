"""Ready-made games, each a short composition of the public parts."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["charging", "classic", "drones"])
