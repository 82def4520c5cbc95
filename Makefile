PYTHON ?= python3
PIP = -m pip install --quiet --disable-pip-version-check
ROBOT_TESTS = tests/core tests/device

.PHONY: demo test test-robot test-manual lint results bench-peers

demo: .venv/installed
	.venv/bin/plumepilot demo

test: .venv/installed-dev
	.venv/bin/python -m pytest -n auto --dist worksteal

# The commands that the README and the tutorial show, the demo among them.
test-manual: .venv/installed-dev
	.venv/bin/python -m pytest -n auto tests/manual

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
	.venv/bin/python benchmarks/interfaces.py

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

# Each peer in an environment of its own, beside us on the same work. They take about 1.5 GB, in .peers/.
PEERS = pompy stable_baselines ir_sim fuzzy
bench-peers: .venv/installed $(PEERS:%=.peers/%/installed)
	.venv/bin/python benchmarks/beside_peers.py

.peers/%/installed: benchmarks/peers/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) -r $<
	@touch $@
