"""Whatever a user may give as settings, and the method that they name."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scan3d.core.errors import Scan3dError, about
from scan3d.core.settings import Settings
from scan3d.evaluation.network_choice import load_embedder
from scan3d.io.files import read_text
from scan3d.matchers.protocol import Matcher
from scan3d.registry import method_for
from scan3d.scoring.search import Searcher

Config = Settings | Mapping[str, Any] | str | Path | None
Choice = str | Matcher  # a method's name, or a matcher

FILE_SETTINGS = ("model", "embedding")


def settings_from(config: Config = None, **changes: Any) -> Settings:
    """Settings, a mapping of them, or those in a TOML file; with every change that is not None."""
    settings = _changed(_base_settings(config), changes)
    return _with_files_in(Path(), settings)


def searcher_for(settings: Settings, choice: Choice | None = None) -> Searcher:
    """For this method or, with none, the settings' own."""
    embedder = load_embedder(settings.embedding) if settings.embedding else None
    return Searcher(method_for(settings.method if choice is None else choice, embedder))


def _base_settings(config: Config) -> Settings:
    if config is None or isinstance(config, Settings):
        return config or Settings()
    if isinstance(config, Mapping):
        return _changed(Settings(), config)
    if not isinstance(config, str | os.PathLike):
        raise Scan3dError(
            f"a {type(config).__name__} is not settings: give Settings, a dict or a TOML file"
        )
    with about(config):
        settings = Settings.from_toml(read_text(Path(config)))
    return _with_files_in(Path(config).parent, settings)


def _with_files_in(folder: Path, settings: Settings) -> Settings:
    """Each file that exists, seen from `folder`, by its full path. A hub's name stays as it is."""
    for name in FILE_SETTINGS:
        value = getattr(settings, name)
        if value and (folder / value).exists():
            settings = settings.changed(**{name: str((folder / value).absolute())})
    return settings


def _changed(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    plain = {
        str(name): os.fspath(value) if isinstance(value, os.PathLike) else value
        for name, value in changes.items()
    }
    return settings.changed(**plain)
