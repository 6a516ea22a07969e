"""NumPy's .npy: a structured array, or (n, 3) positions."""

from __future__ import annotations

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.schema import AXES
from .columns import Columns, join
from .files import log
from .record import Header, one_table

MAX_HEADER_BYTES = 1 << 20
_FIRST_VERSION_BYTES = 65_000  # what the 16-bit length of a version 1 header leaves for the columns
# NumPy's own limit, from the version that has one, is about 500 columns.
_LIMIT: dict[str, Any] = (
    {"max_header_size": MAX_HEADER_BYTES} if np.lib.NumpyVersion(np.__version__) >= "1.23.5" else {}
)


def _read(path: Path) -> tuple[Array, Header]:
    try:
        # A map never unpickles, and checks the header's claim before anything is allocated.
        mapped = np.lib.format.open_memmap(path, "r", **_LIMIT)
    except Exception as error:  # NumPy's header parser lets several kinds through
        # On Windows, a map that is longer than its file is an OSError too, but names no file.
        if isinstance(error, OSError) and error.filename:
            raise
        first_line, _, _ = str(error).partition("\n")
        raise ValueError(
            "the file is truncated, is not .npy, or holds Python objects, which are never "
            f"unpickled ({first_line})"
        ) from None
    array, end = np.array(mapped), mapped.offset + mapped.nbytes
    del mapped  # or an error's traceback would keep the file open, and on Windows locked
    unread_bytes = path.stat().st_size - end
    if unread_bytes:
        log.warning(
            "%s: the %s bytes after its first array are not read", path, f"{unread_bytes:,}"
        )
    if array.dtype.names and array.ndim == 1:
        return array, Header()
    if array.dtype.kind in "fiu" and array.ndim == 2 and array.shape[1] == 3:
        return join(dict(zip(AXES, array.T, strict=True))), Header()
    raise ValueError(
        f"it holds {array.dtype} of shape {array.shape}, not a structured array or (n, 3) positions"
    )


def _write(path: Path, columns: Columns, header: Header) -> None:
    records = join(
        {
            name: column.astype(str) if column.dtype.hasobject else column
            for name, column in columns.items()
        }
    )
    described = repr(records.dtype.descr).encode()
    if len(described) > MAX_HEADER_BYTES - 256:
        raise ValueError(
            f"the names of the columns pass the {MAX_HEADER_BYTES:,} bytes of a header"
        )
    version = (1, 0) if described.isascii() and len(described) < _FIRST_VERSION_BYTES else (3, 0)
    with path.open("wb") as file:
        # Given a real file, NumPy writes through C's stdio and misses an error in the last block.
        writer = SimpleNamespace(write=file.write)
        np.lib.format.write_array(writer, records, version, allow_pickle=False)


FORMAT = one_table(".npy", (".npy",), _read, _write, keeps=["any column"])
