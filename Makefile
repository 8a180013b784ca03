PROFILE ?= demo
PYTHON ?= python3

BIN := .venv/bin
READY := .venv/.ready
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: repro compare test lint wheel bench gpu lab notebooks setup clean

# DVC reads the profile from params.yaml, so that line is set for the run and then put back.
repro: $(READY)
	@test -e .git || $(BIN)/dvc config --local core.no_scm true
	@set -e; usual=$$(grep '^run:' params.yaml); \
	set_line() { sed "s/^run:.*/$$1/" params.yaml > .venv/params.yaml && cp .venv/params.yaml params.yaml; }; \
	trap 'set_line "$$usual"' EXIT; trap 'exit 130' HUP INT TERM; \
	set_line "run: [$(PROFILE)]"; $(BIN)/dvc repro
ifeq ($(PROFILE),paper)
	$(BIN)/python -m vikrepro.report readme
endif
	@echo "The report is results/$(PROFILE)/report.html."

# Check a profile's accuracies against the committed ones.
compare: $(READY)
	@$(BIN)/python -m vikrepro.report compare $(PROFILE)

test: $(READY)
	$(BIN)/pytest --nbval tests notebooks

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Install the package outside the checkout, from a wheel and from git, and run the README's example.
wheel: $(READY)
	$(BIN)/python tests/check_install.py

bench: $(READY)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python -m benchmarks.speed $(ARGS)

# Test, sanitise and time the GPU code. Needs CuPy in .venv, and NVIDIA's compute-sanitizer on the PATH.
gpu: $(READY)
	$(BIN)/python -c 'import vikrepro.kernels as k; k.for_device("gpu")'
	$(BIN)/python -c 'import vikrepro.datasets as d; d.load_cifar10()'
	VIKREPRO_DATA="$$($(BIN)/python -c 'import vikrepro.datasets as d; print(d.data_home())')" $(BIN)/pytest tests
	set -e; for tool in memcheck racecheck; do compute-sanitizer --tool $$tool --error-exitcode 1 \
	$(BIN)/pytest -q -k 'gpu and not emulated' tests/test_kernels.py tests/test_network.py tests/test_sift.py \
	tests/test_receptive_fields.py; done
	$(MAKE) bench ARGS="--device gpu"

lab: $(READY)
	$(BIN)/jupyter lab

# Store fresh demo outputs in notebooks/, after a change that is meant to alter them.
notebooks: $(READY)
	@set -e; export VIKREPRO_RESULTS="$$(mktemp -d)"; trap 'rm -r "$$VIKREPRO_RESULTS"' EXIT; \
	$(BIN)/jupyter nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False notebooks/*.ipynb

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.15 or later is needed: set PYTHON=." if sys.version_info < (3, 15) else 0)'
	$(BIN)/python -c 'import pip, sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[notebooks,dev]"
	touch $@

# Delete the cached features. Results stay.
clean:
	rm -rf results/*/cache
