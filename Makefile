PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PINS := .ci/constraints.txt

ifneq ($(wildcard ../shared/data),)
export EVOSENT_DATA ?= $(abspath ../shared/data)
endif

.PHONY: run test lab bench genes publish notebooks

run: .venv/ready
	$(BIN)/evosent run $(ARGS)

lab: .venv/ready
	$(BIN)/jupyter lab --notebook-dir . notebooks/00_overview.ipynb

test: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2

# The peers live apart: Keras starts slowly beside TensorFlow, and TensorFlow 2.22 cannot be imported beside NumPy 2.6.
bench: .venv/ready .venv-bench/ready
	.venv-bench/bin/python -m pip install --quiet --no-warn-conflicts 'numpy<2.6'
	unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE; \
	for name in genetic_mlp sequence faces colony_svm; do .venv-bench/bin/python tests/benchmarks/$$name.py || exit; done
	$(BIN)/python tests/benchmarks/interfaces.py
	$(BIN)/python tests/benchmarks/predict.py

# Trains what outputs/genes.csv still lacks. Stop it at any time, and it goes on from there.
genes: .venv/ready
	$(BIN)/python -m evosent.runs.genes

publish: .venv/ready
	$(BIN)/evosent run $(or $(ARGS),full) --out outputs/runs/full
	$(BIN)/evosent publish outputs/runs/full

# Stores the demo outputs that nbval compares with. The overview goes first, so that it shows no runs.
notebooks: .venv/ready
	rm -rf outputs/runs/demo
	EVOSENT_RUNS=$(abspath outputs/runs/demo) $(BIN)/jupyter nbconvert --execute --inplace \
		--ExecutePreprocessor.record_timing=False notebooks/0*.ipynb
	$(BIN)/python .ci/strip_progress.py notebooks/*.ipynb

.venv/ready: EXTRAS = test
.venv-bench/ready: EXTRAS = bench
%/ready: .python-version pyproject.toml $(PINS)
	$(PYTHON) -m venv --clear $*
	$*/bin/python -m pip install --quiet --constraint $(PINS) --editable '.[$(EXTRAS)]'
	touch $@
