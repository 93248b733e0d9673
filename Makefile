# make            prove Anton's 512-node step; generate, run and validate the small model's C
# make test       the tests
# make test-full  those, the longer ones, some with the lowest versions allowed, and the proofs' audit
# make lint       ruff, mypy and the package's layers
# make bench      the figures of docs/performance.md
# make generated  rewrite generated/

PYTHON ?= python3
BIN := .venv/bin
TALLYPROOF := $(BIN)/tallyproof
PYTEST := $(BIN)/pytest -q -n auto --dist worksteal
SMALL := models/anton/small.toml
INSTALL := PYTHON="$(PYTHON)" bash install-tools.sh
VENV_WORKS := $(BIN)/python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null

.PHONY: all setup test-setup test test-full lint bench generated clean
.NOTPARALLEL:

all: setup
	$(TALLYPROOF) check models/anton/dhfr.toml
	$(TALLYPROOF) generate $(SMALL) --out build/small
	$(MAKE) -s -C build/small
	build/small/schedule --steps 8 --seed 1 --trace build/small.jsonl
	$(TALLYPROOF) validate $(SMALL) build/small.jsonl --steps 8

setup:
	@$(VENV_WORKS) || { $(INSTALL) python3-venv && $(PYTHON) -m venv --clear .venv; }
	@$(INSTALL) gcc libc6-dev default-jre-headless ocaml graphviz
	@$(MAKE) -s .venv/installed
	@$(TALLYPROOF) doctor --install tlc >/dev/null
	@$(TALLYPROOF) doctor --install checker >/dev/null

.venv/installed: pyproject.toml
	@echo "Installing the Python packages into .venv"
	[ -x $(BIN)/pip ] || $(BIN)/python -m ensurepip --default-pip
	$(BIN)/pip install -q -e '.[dev]'
	$(BIN)/python -m compileall -q checker
	@echo "Compiling the prover's inner loops"
	$(BIN)/python -m tallyproof.warmup
	touch $@

test-setup: setup
	@$(INSTALL) coq g++ git openmpi-bin libopenmpi-dev verilator yosys spin
	@$(INSTALL) chromium || echo "The tests that open a page in Chromium will be skipped."

test: test-setup
	$(PYTEST) -m "not slow"

test-full: test
	$(MAKE) -C proofs audit fresh
	$(PYTEST) -m slow

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: test-setup
	$(BIN)/python tests/bench/anton.py
	$(BIN)/python tests/bench/released.py
	$(BIN)/python tests/bench/shapes.py
	$(BIN)/python tests/bench/workflow.py
	$(BIN)/python tests/bench/images.py
	$(BIN)/python tests/bench/allreduce.py
	$(BIN)/python tests/bench/changes.py
	$(BIN)/python tests/bench/ring.py --plot docs/images/ring.svg
	$(BIN)/python tests/bench/mpi_ring.py
	$(BIN)/python tests/bench/validate.py
	$(BIN)/python tests/bench/validate.py models/anton/dhfr.toml --steps 8

generated: setup
	@$(INSTALL) coq
	$(MAKE) -C proofs extract
	$(TALLYPROOF) generate $(SMALL) --set torus=2x1x1 --out generated/anton-2x1x1

clean:
	rm -rf build
	$(MAKE) -C proofs clean
