"""A differentiable, batched simulator for adversarial online learning with sleeping actions."""

import lazy_loader

# The public names are listed in __init__.pyi and load on first use, which keeps the import light.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
