# Each target does its own set-up, in .venv.
PYTHON ?= python3
BIN := .venv/bin
# The public datasets, for `make bench`. Empty means the cache that `annobert download` fills.
DATA ?=

.PHONY: install demo test lint bench lowest lock

install: .venv/.all

demo: .venv/.all
	$(BIN)/annobert demo

# The tests' networks are too small to gain from threads, so each core takes its own tests.
test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(if $(DATA),,$(BIN)/annobert download guest lewidi goemotions)
	$(BIN)/python benchmarks/run_all.py $(DATA)

# The oldest versions that pyproject.toml allows must run the demo and both kinds of export.
lowest: .venv/.dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable ".[all]"
	.venv/lowest/bin/annobert demo --out .venv/lowest/demo
	.venv/lowest/bin/annobert export .venv/lowest/demo/model --int8 --out .venv/lowest/exported
	.venv/lowest/bin/annobert predict .venv/lowest/exported examples/comments.txt
	.venv/lowest/bin/annobert train examples/log.csv --fusion-layers 1 --epochs 1 --out .venv/lowest/fused
	.venv/lowest/bin/annobert export .venv/lowest/fused --int8 --out .venv/lowest/traced

# Rewrites constraints.txt from what .venv has. To upgrade, empty it and remove .venv first.
lock: .venv/.bench
	{ echo "# What development and CI install, from \`make lock\`. pyproject.toml's ranges stay open."; \
	  $(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' | grep -v -i -E '^(nvidia|cuda|triton)'; \
	} > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
