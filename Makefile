# `make demo` and `make test` are all the set-up there is: each installs what it needs, and says so.

BIN := target/release
BUILD_NEEDS := cc ld llvm
TEST_NEEDS := $(BUILD_NEEDS) gdb aarch64-ld pkg-config

.PHONY: demo build library debug test test-aarch64 lint bench clean

demo: build
	$(MAKE) -f plans/Makefile PLANC=$(BIN)/planc PLANRUN=$(BIN)/planrun
	$(BIN)/planrun out/revenue_by_region.so --data plans/data --format table

build:
	@.ci/install $(BUILD_NEEDS)
	cargo build --locked --release

# libplanrun, its header and its pkg-config file, laid out as under an installation prefix.
library: build
	runtime/capi/install $(BIN) out

test:
	@.ci/install $(TEST_NEEDS)
	cargo build --locked --workspace --all-targets
	cargo test --locked --workspace

test-aarch64: debug
	@.ci/install aarch64
	.ci/aarch64

debug:
	@.ci/install $(BUILD_NEEDS)
	cargo build --locked

lint: out/venv/installed
	@.ci/install $(BUILD_NEEDS)
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	out/venv/bin/ruff check
	out/venv/bin/ruff format --check
	out/venv/bin/mypy

bench: build out/venv/installed
	@.ci/install time
	out/venv/bin/python -m bench $(BENCH)

out/venv/installed: bench/requirements.txt
	@.ci/install python
	python3 -m venv out/venv
	out/venv/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

clean:
	rm -rf out
	cargo clean
