"""The verifier: proofs and refutations of monotonicity and its relatives."""

import lazy_loader

# An operator that the algebra's rules decide is judged without loading SymPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
