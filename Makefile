# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := $(wildcard csrc/*/*.[ch] csrc/core/*/*.[ch])
C_FILES := $(SOURCES) $(wildcard benchmarks/*.c* tests/c/*.c examples/*.[ch])
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist worksteal
# The marks of the tests that wait on other programs, or repeat one thing for a long time.
LONG := cluster or jupyter or soak
JS_FOLDERS := partsort examples tests benchmarks
WARNINGS := -std=c11 -Wall -Wextra -Wshadow -Wconversion -Werror -fsyntax-only -Icsrc/core

unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo docs test test-long test-hosts notebook bench wasm lint format clean

demo: .venv/built .venv/has-viz
	$(BIN)/partsort demo

# Writes the manual to out/manual. It fails on any warning, such as a dead link.
docs: .venv/built .venv/has-docs
	$(BIN)/python docs/site/reference.py
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

test: .venv/built .venv/has-test
	$(PYTEST) -m "not ($(LONG))" $(ARGS)

test-long: .venv/built .venv/has-test
	$(PYTEST) -m "$(LONG)" $(ARGS)

# Everything on every platform, where .ci/run does a short test. Needs Debian, root and micromamba.
# HOSTS=windows picks one.
HOSTS ?= core wheel sanitizers macos opengl windows oldest blender engines browser webkit
test-hosts: $(HOSTS:%=host-%)

host-%: .venv/built .venv/has-test
	bash $(wildcard .ci/$*.sh .ci/hosts/$*.sh) $(ARGS)

host-browser: .venv/has-browser

# From the top folder, so that the notebooks' links reach the manual.
notebook: .venv/built .venv/has-notebook
	$(BIN)/jupyter lab --allow-root --LabApp.default_url=/lab/tree/notebooks $(ARGS)

bench: .venv/built .venv/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

# The result is committed, so that installing needs no second compiler.
wasm:
	bash .ci/build_wasm.sh partsort/viz/web/partsort.wasm

lint: .venv/built .venv/has-test .venv/has-bench .venv/has-docs .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	DENO_NO_UPDATE_CHECK=1 $(BIN)/deno lint --no-config --rules-include=no-undef,eqeqeq $(JS_FOLDERS)
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(CC) $(WARNINGS) -Wpedantic csrc/core/*.c csrc/core/*/*.c
	$(CC) $(WARNINGS) -DPy_LIMITED_API=0x030A0000 csrc/python/*.c $$($(BIN)/python -c \
	  "import numpy, sysconfig; print('-isystem', numpy.get_include(), '-isystem', sysconfig.get_path('include'))")

format: .venv/has-lint
	$(BIN)/clang-format -i $(C_FILES)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix --output-format concise .

clean:
	rm -rf .venv .hosts build dist partsort/*.so *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: $(SOURCES) setup.py pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@

# All that the checks need, with one build of the extension.
setup: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[test,bench,docs,lint,browser]"
	@cd .venv && touch built has-viz has-test has-bench has-docs has-lint has-browser
