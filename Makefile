PYTHON ?= python3
ENV ?= .venv

.PHONY: demo test check extras lowest

demo: $(ENV)/installed
	$(ENV)/bin/scan3d demo

# There is a worker for each core, so each gets one thread.
test: $(ENV)/installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(ENV)/bin/pytest --numprocesses auto --dist worksteal

check: $(ENV)/installed-dev
	$(ENV)/bin/ruff check .
	$(ENV)/bin/ruff format --check .
	$(ENV)/bin/mypy
	$(ENV)/bin/lint-imports

# With these, no test is skipped for want of a library. The import fails if one cannot load.
extras: $(ENV)/installed-dev
	$(ENV)/bin/pip install --quiet --no-compile --editable ".[open3d,view,training]"
	$(ENV)/bin/python -c "import open3d, pyvista, trame_pyvista, jax, optax"

# The demo and the tests, on the lowest versions that pyproject.toml allows.
lowest:
	$(PYTHON) -m venv --clear build/lowest
	build/lowest/bin/pip install --quiet uv pytest-xdist nbclient ipykernel
	build/lowest/bin/uv pip install --quiet --python build/lowest --resolution lowest-direct --editable .
	build/lowest/bin/scan3d demo --out build/lowest/demo
	build/lowest/bin/pytest --numprocesses auto

# Compiling every module of every library takes most of an install's time, and few are used.
$(ENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(ENV)
	$(ENV)/bin/pip install --quiet --no-compile --editable .
	touch $@

$(ENV)/installed-dev: $(ENV)/installed
	$(ENV)/bin/pip install --quiet --no-compile --editable ".[dev]"
	touch $@
