# `make run` and `make test` set up everything that they need in .venv.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BUILD_INPUTS := pyproject.toml setup.py $(shell find decoder -name '*.pyx' -o -name '*.pxd')

# Every start of Python would otherwise compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint mutation-audit clean

run: $(VENV)/installed
	@if $(BIN)/python -m captiond.daemon.audio.sources.probe; then \
		exec $(BIN)/captiond serve $(ARGS); \
	else \
		echo "No microphone to caption, so here is the demo." >&2; \
		exec $(BIN)/captiond demo $(ARGS); \
	fi

test: $(VENV)/installed-dev
	@tools/check_system.sh test
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

mutation-audit: $(VENV)/installed-dev
	$(BIN)/python benchmarks/mutation_audit.py $(ARGS)

clean:
	rm -rf $(VENV) build dist src/*.egg-info
	find decoder \( -name '*.so' -o -name '*.cpp' \) -delete

$(BIN)/pip:
	@PYTHON=$(PYTHON) tools/check_system.sh build
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: $(BUILD_INPUTS) | $(BIN)/pip
	@echo "Installing captiond into $(VENV); this takes a few minutes the first time."
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/installed-dev: $(BUILD_INPUTS) | $(BIN)/pip
	@echo "Installing captiond and its test tools into $(VENV); this takes a few minutes the first time."
	$(BIN)/pip install --quiet --editable '.[dev,documents,lm]'
	@touch $(VENV)/installed $@
