"""Writes a file so that it appears whole or not at all."""

from __future__ import annotations

import os
import stat
import uuid
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():  # A pipe or a device is written to, not replaced.
        path.write_bytes(content)
        return
    target = path.resolve()  # A link keeps pointing at the model.
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    try:
        # The draft of a private file is private from its first byte.
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with os.fdopen(os.open(draft, flags, 0o666 if mode is None else 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            draft.chmod(mode)
        draft.replace(target)
    except OSError as error:
        error.filename, error.filename2 = str(path), None
        raise
    finally:
        draft.unlink(missing_ok=True)
