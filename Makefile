PYTHON ?= python3
MODEL ?= openai-community/gpt2
BIN := .venv/bin

.PHONY: install audit test lint

install: .venv/.installed

audit: install
	$(BIN)/nameprobe audit $(MODEL) $(ARGS)

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
