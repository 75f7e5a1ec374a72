PYTHON ?= python3
BIN := .venv/bin

.PHONY: gates test lint soundness setup

gates: setup
	$(BIN)/python -m gates run-all

test: setup
	$(BIN)/python -m pytest -q -n 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

MUTATE := $(BIN)/python -m soundness.mutation --budget 20
NO_BOUNDS := %/floats.py %/choice.py %/compiling.py

soundness: setup
	$(BIN)/python -m soundness.falsify
	$(MUTATE) $(filter-out $(NO_BOUNDS),$(wildcard certify/arithmetic/*.py)) certify/checks \
		$(patsubst %,certify/graph/%.py,tape taylor slopes derivative flat) --tests tests/soundness/test_certify_*.py
	$(MUTATE) flows/checks flows/field.py flows/kernels.py flows/variants.py --tests tests/soundness/test_flows_*.py
	$(MUTATE) nets/checks nets/decay/entropy_check.py --tests tests/soundness/test_nets_*.py

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
