"""Keys by content, for whatever is cached or skipped."""

import hashlib
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

SHORT_KEY = 12  # hex digits: enough to tell apart the models that one gallery ever meets


def content_key(*parts: object) -> str:
    """A SHA-256 of arrays, dataclasses, containers and plain values, by what they hold."""
    digest = hashlib.sha256()
    _feed(digest, parts)
    return digest.hexdigest()


def _feed(digest: Any, part: Any) -> None:
    if isinstance(part, np.ndarray) and part.dtype.hasobject:
        _feed(digest, part.tolist())
    elif isinstance(part, np.ndarray):
        digest.update(f"{part.dtype.str}{part.shape}".encode())
        digest.update(np.ascontiguousarray(part).ravel().view(np.uint8).data)
    elif is_dataclass(part) and not isinstance(part, type):
        names = [field.name for field in fields(part) if field.compare]
        _feed(digest, {name: getattr(part, name) for name in names})
    elif isinstance(part, dict):
        _feed(digest, sorted(part.items(), key=lambda item: str(item[0])))
    elif isinstance(part, list | tuple):
        digest.update(f"[{len(part)}".encode())
        for member in part:
            _feed(digest, member)
    else:
        digest.update(f"{part!a},".encode())
