PYTHON ?= python3
# The oldest libraries have no wheels for later Pythons.
LOWEST_PYTHON ?= python3.11
CONDA ?= micromamba
VENV := $(CURDIR)/.venv
DETECTRON2_ENV := $(CURDIR)/.venv-detectron2
LOWEST_ENV := $(CURDIR)/.venv-lowest

# DVC finds kgcap on the PATH.
IN_VENV := PATH="$(VENV)/bin:$$PATH"

.PHONY: demo install test lint detectron2 test-detectron2 lowest test-lowest

demo: install
	$(IN_VENV) dvc repro

install: .venv/.installed

# Most of the time goes on starting processes, so two workers of one thread beat one of two.
# Left to reorder, xdist would start the slowest files last, since they have the fewest tests.
test: install
	$(IN_VENV) OMP_NUM_THREADS=1 pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(IN_VENV) ruff check .
	$(IN_VENV) ruff format --check .
	$(IN_VENV) mypy

detectron2: .venv-detectron2/.installed

test-detectron2: detectron2
	"$(DETECTRON2_ENV)/bin/python" -c "import detectron2"
	"$(DETECTRON2_ENV)/bin/pytest" tests/vision/test_faster_rcnn.py
	"$(DETECTRON2_ENV)/bin/pytest" tests/features/test_values.py -k detectron2

lowest: .venv-lowest/.installed

test-lowest: lowest
	OMP_NUM_THREADS=1 "$(LOWEST_ENV)/bin/pytest" --numprocesses 2 --dist loadfile \
		--ignore tests/pipeline

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv "$(VENV)"
	"$(VENV)/bin/pip" install --constraint constraints.txt --editable ".[dev]"
	touch $@

# conda-forge's build needs no compiler, but comes with its own Python and torch.
.venv-detectron2/.installed: pyproject.toml
	$(CONDA) create --yes --quiet --prefix "$(DETECTRON2_ENV)" --channel conda-forge \
		python=3.12 "detectron2=0.6=cpu*" pip
	"$(DETECTRON2_ENV)/bin/pip" install --editable . pytest
	touch $@

# Each of kgcap's dependencies at its bound in pyproject.toml, and theirs as new as they allow.
.venv-lowest/.installed: pyproject.toml constraints.txt
	$(LOWEST_PYTHON) -m venv --clear "$(LOWEST_ENV)"
	"$(LOWEST_ENV)/bin/pip" install --constraint constraints.txt uv
	"$(LOWEST_ENV)/bin/uv" pip install --python "$(LOWEST_ENV)" --resolution lowest-direct \
		--editable . $$(grep -E '^(conceptnet-lite|openpyxl|pytest|pytest-xdist)==' constraints.txt)
	touch $@
