"""Reads X into the kind of Table that suits it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._arrays import Array
from ._blocks import BlockTable, needs_blocks
from ._table import MemoryTable, Table, is_dask_array, is_dask_frame


def read_table(X: Any, names: Array | None, sample_weight: Any = None) -> Table:
    table: Table
    if type(X) is not np.ndarray and is_dask_frame(X):
        from ._dask_frames import DaskFrameTable

        table = DaskFrameTable(X, names)
    elif type(X) is not np.ndarray and is_dask_array(X):
        from ._dask import DaskTable

        table = DaskTable(X, names)
    else:
        table = BlockTable(X) if needs_blocks(X) else MemoryTable(X, names)
    table.attach_weights(sample_weight)
    return table
