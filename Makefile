# `make run` and `make test` set up everything that they need: system packages first, and then .venv.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BUILD_INPUTS := pyproject.toml setup.py $(shell find decoder -name '*.pyx' -o -name '*.pxd')

# Every start of Python would otherwise compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

# The progress line is cut by bytes, which would split a character of the bar.
export PIP_PROGRESS_BAR := off

# Homebrew keeps servers where a shell does not look.
export PATH := $(PATH):/opt/homebrew/sbin:/usr/local/sbin

.PHONY: run test lint live-accuracy mutation-audit clean system-run system-test system-lint
# System packages must be there before pip starts.
.NOTPARALLEL:

run: system-run $(VENV)/installed
	@if $(BIN)/python -m captiond.daemon.audio.sources.probe; then \
		exec $(BIN)/captiond serve $(ARGS); \
	else \
		echo "No microphone to caption, so here is the demo." >&2; \
		exec $(BIN)/captiond demo $(ARGS); \
	fi

test: system-test $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

lint: system-lint $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

live-accuracy: system-run $(VENV)/installed-benchmarks build/piper
	$(BIN)/python benchmarks/live_accuracy.py $(SPEECH) build/piper $(ARGS)

build/piper: benchmarks/piper_speech.py | $(VENV)/installed-benchmarks
	$(BIN)/python $< $@
	@touch $@

mutation-audit: system-lint $(VENV)/installed-dev
	$(BIN)/python benchmarks/mutation_audit.py $(ARGS)

clean:
	rm -rf $(VENV) build dist src/*.egg-info
	find decoder \( -name '*.so' -o -name '*.cpp' \) -delete

system-run system-test system-lint:
	@PYTHON=$(PYTHON) tools/install_system.sh $(@:system-%=%)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: $(BUILD_INPUTS) | $(BIN)/pip
	@echo "Installing captiond into $(VENV); this takes a few minutes the first time."
	@tools/with_progress.sh $(BIN)/pip install --editable .
	@touch $@

$(VENV)/installed-dev: $(BUILD_INPUTS) | $(BIN)/pip
	@echo "Installing captiond and its test tools into $(VENV); this takes a few minutes the first time."
	@tools/with_progress.sh $(BIN)/pip install --editable '.[dev,documents,lm]'
	@touch $(VENV)/installed $@

$(VENV)/installed-benchmarks: $(BUILD_INPUTS) | $(BIN)/pip
	@tools/with_progress.sh $(BIN)/pip install --editable '.[benchmarks]'
	@touch $(VENV)/installed $@
