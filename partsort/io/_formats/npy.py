"""NumPy's .npy: a structured array, or (n, 3) positions."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..._arrays import Array
from .. import _columns


def read(path: Path) -> Array:
    try:
        # A map never unpickles, and checks the header's claim before anything is allocated.
        array = np.lib.format.open_memmap(path, "r")
    except OSError:
        raise
    except Exception as error:  # NumPy's header parser lets several kinds through
        if "Python objects" in str(error):
            raise ValueError("it holds Python objects, which are never unpickled") from None
        raise ValueError(f"the file is truncated or is not .npy ({error})") from None
    if array.dtype.names and array.ndim == 1:
        return np.array(array)
    if array.dtype.kind in "fiu" and array.ndim == 2 and array.shape[1] == 3:
        return _columns.join(dict(zip(_columns.AXES, np.asarray(array).T, strict=True)))
    raise ValueError(
        f"it holds {array.dtype} of shape {array.shape}, not a structured array or (n, 3) positions"
    )


def write(path: Path, columns: dict[str, Array]) -> None:
    for name, column in columns.items():
        if column.dtype.hasobject:
            # A data frame keeps its text as objects, which .npy could hold only as a pickle.
            columns = columns | {name: np.array(column.tolist())}
            if columns[name].dtype.hasobject:
                raise ValueError(f"column {name!r} holds Python objects, which are never pickled")
    np.save(path, _columns.join(columns), allow_pickle=False)
