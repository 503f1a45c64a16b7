BIN := .venv/bin

.PHONY: install demo test lint reference benchmarks pins

install: .venv/installed

.venv/installed: .python-version pyproject.toml envs/pins.txt src/seplimit/version.py
	@bash tools/create_venv.sh $(PYTHON)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraint envs/pins.txt --editable '.[workflow,hdf5,onnx,dev]'
	touch $@

demo: install
	@$(BIN)/snakemake --cores all --configfile config/demo.yaml --quiet all

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

# The pages of docs/reference, from the docstrings and the help texts.
reference: install
	$(BIN)/python tools/generate_reference.py

# The benchmarks of docs/, as Markdown tables. It takes about four hours; keep the machine idle.
benchmarks: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint envs/pins.txt lightgbm optuna pythia8mc
	for name in speed search accuracy jets effort selection audit spectator two_sample matrix model \
		reading interfaces full_size; do \
		$(BIN)/python benchmarks/$$name.py || exit; done

# Upgrade every pin to its latest release.
pins: install
	$(BIN)/uv pip compile --quiet --upgrade --no-header --no-annotate \
		--extra workflow --extra hdf5 --extra onnx --extra benchmarks --extra dev pyproject.toml --output-file envs/pins.txt
