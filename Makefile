# Needs only Python 3.10 or later and make. On a Jetson, see systemd/install.sh instead.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.installed
	$(BIN)/groupwatch demo

test: .venv/.dev-installed
	$(BIN)/pytest

lint: .venv/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# A Jetson's TensorRT and OpenCV are the system's.
$(BIN)/python:
	$(PYTHON) -m venv $(if $(wildcard /etc/nv_tegra_release),--system-site-packages) .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	@echo 'Installing the libraries into .venv; this takes a minute or two, once.'
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev-installed: pyproject.toml | $(BIN)/python
	@echo 'Installing the libraries and the test tools into .venv; this takes a minute or two, once.'
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/.installed
