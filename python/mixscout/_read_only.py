"""Fitted parameters as users see them: copies of the core's, which an edit could not reach."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ._arrays import Array


def _augmented(operation: np.ufunc) -> Callable[[Array, Any], Any]:
    def apply(array: Array, other: Any) -> Any:
        return operation(array, other, out=array if array.flags.writeable else None)

    return apply


class ReadOnlyArray(np.ndarray[Any, Any]):
    """As with a tuple, `model.means_ += 1` assigns a new value, and `means_[0] = 1` is an error.

    Whatever is computed or pickled from it is a plain array.
    """

    __iadd__ = _augmented(np.add)
    __isub__ = _augmented(np.subtract)
    __imul__ = _augmented(np.multiply)
    __itruediv__ = _augmented(np.true_divide)
    __ipow__ = _augmented(np.power)

    def __setitem__(self, index: Any, value: Any) -> None:
        if not self.flags.writeable:
            raise ValueError(
                "Fitted parameters are read-only, since an edit in place would not reach the "
                "model. Edit a copy. A mixture takes it back by assignment: model.means_ = edited"
            )
        super().__setitem__(index, value)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.array(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def read_only(array: Array) -> ReadOnlyArray:
    view = array.view(ReadOnlyArray)
    view.flags.writeable = False
    return view
