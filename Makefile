PYTHON ?= python3
ENV ?= .venv

.PHONY: demo test check

demo: $(ENV)/installed
	$(ENV)/bin/scan3d demo

test: $(ENV)/installed-dev
	$(ENV)/bin/pytest

check: $(ENV)/installed-dev
	$(ENV)/bin/ruff check .
	$(ENV)/bin/ruff format --check .
	$(ENV)/bin/mypy
	$(ENV)/bin/lint-imports

$(ENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(ENV)
	$(ENV)/bin/pip install --quiet --editable .
	touch $@

$(ENV)/installed-dev: $(ENV)/installed
	$(ENV)/bin/pip install --quiet --editable ".[dev]"
	touch $@
