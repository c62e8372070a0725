PYTHON ?= python3
BIN := .venv/bin

# The ROS wheels from PyPI must never be installed over a sourced ROS.
ROS := $(if $(ROS_DISTRO),,ros)
comma := ,

.PHONY: demo setup test lint

demo: .venv/.runs
	$(BIN)/radar-mesh demo --gif demo.gif --force

setup: .venv/.develops

test: .venv/.develops
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/.develops
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) .venv

.venv/.runs: setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(if $(ROS),[ros])'
	touch $@

.venv/.develops: setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev$(if $(ROS),$(comma)ros)]' 'torch==2.13.0'
	touch $@ .venv/.runs
