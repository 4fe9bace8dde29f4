PYTHON ?= python3
# Extra arguments for a target, as in: make test ARGS="-k fence"
ARGS ?=

BIN := .venv/bin
LOCK := infra/locks/constraints.txt
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint $(LOCK)
# Stamp files, which are older than pyproject.toml or the lock when an install is due.
RUNTIME := .venv/.runtime-installed
DEV := .venv/.dev-installed
WITH_BUBBLEWRAP := PATH="$$(PYTHONPATH=infra $(BIN)/python -m local.bubblewrap)"

.PHONY: run demo test lint cluster real-model bench scale simulate chaos schemas lock
# Two installs into one venv would corrupt it.
.NOTPARALLEL:

run: $(RUNTIME)
	@$(WITH_BUBBLEWRAP) exec $(BIN)/wakeline serve $(ARGS)

demo: $(RUNTIME)
	@$(WITH_BUBBLEWRAP) exec $(BIN)/wakeline demo $(ARGS)

test: lint
	$(BIN)/pytest $(ARGS)

lint: $(DEV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

cluster: $(RUNTIME)
	@PYTHONPATH=infra exec $(BIN)/python -m local cluster $(ARGS)

real-model: $(RUNTIME)
	@PYTHONPATH=infra exec $(BIN)/python -m tests.real_model

# Beside other runtimes, which it installs, as in: make bench ARGS="--runs 1"
bench: $(DEV)
	@PYTHONPATH=infra exec $(BIN)/python -m tests.bench.compare $(ARGS)

# All of Wakeline's own benchmarks, or some, as in: make scale ARGS="flat --store sqlite"
scale: $(DEV)
	@PYTHONPATH=infra exec $(BIN)/python -m tests.bench.scale $(ARGS)

# Seeded runs on a virtual clock, as in: make simulate ARGS="--seeds 10000"
simulate: $(DEV)
	@exec $(BIN)/python -m tests.simulation $(ARGS)

# Real faults on a replicated cluster, as in: make chaos ARGS="--minutes 30"
chaos: $(DEV)
	@PYTHONPATH=infra exec $(BIN)/python -m tests.chaos $(ARGS)

schemas: $(DEV)
	$(BIN)/python -m wakeline_schemas.avro.generate
	PYTHONPATH=infra $(BIN)/python -m tests.docs.asyncapi

# Keeps the versions that still fit. To move them all: make lock ARGS=--upgrade
lock: | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --extra dev --output-file $(LOCK) $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "Wakeline needs Python 3.11 or later, and $(PYTHON) is" \
			"$$($(PYTHON) --version 2>/dev/null || echo missing)." \
			"Name another, as in: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; \
		exit 1; }
	$(PYTHON) -m venv .venv

$(RUNTIME): pyproject.toml $(LOCK) | $(BIN)/pip
	@echo "Installing Wakeline into .venv"
	@$(INSTALL) --editable .
	@touch $@

$(DEV): pyproject.toml $(LOCK) | $(BIN)/pip
	@echo "Installing Wakeline and its development tools into .venv"
	@$(INSTALL) --editable '.[dev]'
	@touch $(RUNTIME) $@
