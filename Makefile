PYTHON ?= python3
PIP = -m pip install --quiet --disable-pip-version-check
ROBOT_TESTS = tests/core tests/device

.PHONY: demo test test-robot lint results

demo: .venv/installed
	.venv/bin/plumepilot demo

test: .venv/installed-dev
	.venv/bin/python -m pytest -n auto

# The robot's own tests, on the oldest numpy that it supports and with no host library. Needs Python 3.11.
test-robot: .venv-robot/installed
	.venv-robot/bin/python -m pytest -n auto $(ROBOT_TESTS)

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# The tables of docs/results.md.
results: .venv/installed
	.venv/bin/python benchmarks/results.py
	.venv/bin/python benchmarks/runtime.py
	.venv/bin/python benchmarks/setup_robot.py
	.venv/bin/python benchmarks/exploring.py
	.venv/bin/python benchmarks/mission.py
	.venv/bin/python benchmarks/learners.py
	.venv/bin/python benchmarks/studio.py

.venv/bin/python .venv-robot/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "PlumePilot needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(firstword $(subst /, ,$@))

.venv/installed: pyproject.toml constraints.txt | .venv/bin/python
	@echo "Installing into .venv; this takes a minute, once."
	.venv/bin/python $(PIP) -c constraints.txt -e .
	@touch $@

.venv/installed-dev: .venv/installed
	.venv/bin/python $(PIP) -c constraints.txt -e '.[dev]'
	@touch $@

.venv-robot/installed: device/requirements.txt | .venv-robot/bin/python
	.venv-robot/bin/python $(PIP) -r device/requirements.txt numpy==1.24.2 pytest pytest-xdist
	@touch $@
