"""Keys by content, for whatever is cached or skipped."""

import hashlib
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def content_key(*parts: object) -> str:
    """A SHA-256 of arrays, dataclasses, containers and plain values, by what they hold."""
    digest = hashlib.sha256()
    _feed(digest, parts)
    return digest.hexdigest()


def _feed(digest: Any, part: Any) -> None:
    if isinstance(part, np.ndarray):
        digest.update(f"{part.dtype.str}{part.shape}".encode())
        digest.update(np.ascontiguousarray(part).ravel().view(np.uint8).data)
    elif is_dataclass(part):
        _feed(digest, {field.name: getattr(part, field.name) for field in fields(part)})
    elif isinstance(part, dict):
        _feed(digest, sorted(part.items(), key=lambda item: item[0]))
    elif isinstance(part, list | tuple):
        digest.update(f"[{len(part)}".encode())
        for member in part:
            _feed(digest, member)
    else:
        digest.update(f"{part!a},".encode())
