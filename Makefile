PYTHON ?= python3
DATA ?= sample
RUN ?= runs/demo$(if $(filter-out sample,$(DATA)),-$(shell basename "$(DATA)" | tr -c '[:alnum:]\n' -))
BIN := .venv/bin
# Each test worker has one core, and idle threads that spin would take the other's.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: demo test app notebooks lock lowest

.venv/installed: requirements.lock setup.cfg
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 14) else "Python 3.11 to 3.13 is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv, which takes a few minutes the first time"
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[dev]"
	@touch $@

demo: .venv/installed
	$(BIN)/python -m fridgesnap_ml.sweep --data "$(DATA)" --out "$(RUN)" --limit-per-class 40 \
		--backbones densenet121_tv resnet34_a1 --sizes 64 96 --epochs 8 --single-run

app: .venv/installed
	$(BIN)/python -m fridgesnap_ml.app

test: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(ONE_THREAD) $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(PYTEST)

notebooks: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python notebooks/execute.py

# Later releases of these two have wheels only for macOS 15.
lock:
	printf '%s; sys_platform == "darwin"\n' 'faiss-cpu<1.11' 'opencv-python-headless<5.1' | \
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		--constraints - setup.cfg --output-file requirements.lock

lowest:
	uv venv --quiet --clear --python 3.11 .venv/lowest
	uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable ".[dev]"
	.venv/lowest/bin/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(PYTEST)
