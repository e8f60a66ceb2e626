PYTHON ?= python$(shell cat .python-version)
CONDA ?= micromamba
VENV := $(CURDIR)/.venv
DETECTRON2_ENV := $(CURDIR)/.venv-detectron2

# DVC finds kgcap on the PATH.
IN_VENV := PATH="$(VENV)/bin:$$PATH"

.PHONY: demo install test lint detectron2 test-detectron2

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
	"$(DETECTRON2_ENV)/bin/python" -c "import kgcap.pipeline.stages.conceptnet, detectron2"
	"$(DETECTRON2_ENV)/bin/pytest" tests/vision/test_faster_rcnn.py
	"$(DETECTRON2_ENV)/bin/pytest" tests/features/test_values.py -k detectron2

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv "$(VENV)"
	"$(VENV)/bin/pip" install --constraint constraints.txt --editable ".[dev]"
	touch $@

# conda-forge's build needs no compiler, but comes with its own torch and an older Python.
# Its numpy is always imported first, since pip's pyarrow would load the system's C++ library,
# which may be too old for conda-forge's packages.
.venv-detectron2/.installed: pyproject.toml
	$(CONDA) create --yes --quiet --prefix "$(DETECTRON2_ENV)" --channel conda-forge \
		python=3.12 "detectron2=0.6=cpu*" pip
	"$(DETECTRON2_ENV)/bin/python" -c "import tomllib; \
		print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
		> "$(DETECTRON2_ENV)/requirements.txt"
	"$(DETECTRON2_ENV)/bin/pip" install --requirement "$(DETECTRON2_ENV)/requirements.txt" pytest
	"$(DETECTRON2_ENV)/bin/pip" install --no-deps --ignore-requires-python --editable .
	echo "import numpy" > "$(DETECTRON2_ENV)/lib/python3.12/site-packages/numpy-first.pth"
	touch $@
