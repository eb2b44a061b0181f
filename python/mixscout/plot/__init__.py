"""Pictures of fitted estimators. Each but `pairs` draws on `ax`, or on a new figure."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        "mixscout.plot needs matplotlib, which the 'plot' extra installs: pip install matplotlib"
    ) from error

from ._clusters import clusters
from ._density import density
from ._metric import metric
from ._pairs import pairs
from ._profile import profile
from ._search import selection, trace
from ._tree import tree

__all__ = ["clusters", "density", "metric", "pairs", "profile", "selection", "trace", "tree"]
