PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable
# pip would compile on one core. Like pip, this passes over files that are meant for another Python.
COMPILE := $(BIN)/python -m compileall -qq -j0 .venv/lib || true
# The tests start thousands of processes. Where Python may not write bytecode, each would compile the source again.
COMPILE_SOURCE := $(BIN)/python -m compileall -q -j0 detectboard detectors evaluator leaderboard

# What the pinned torch has wheels for. It is written for any Python, so that an old one can say so.
define CHECK_PLATFORM
import platform, sys
system, machine, python = platform.system(), platform.machine(), tuple(sys.version_info[:2])
def is_before(version, first): return tuple(map(int, version.split(".")[:2] if version else [0])) < first
if python != (3, 15):
    sys.exit("Detectboard needs Python 3.15, and this is %d.%d. Name it: make PYTHON=python3.15" % python)
if system == "Darwin" and machine != "arm64":
    sys.exit("torch has no wheel for Intel Macs. On Apple silicon, use an arm64 Python rather than one under Rosetta.")
if system == "Darwin" and is_before(platform.mac_ver()[0], (14,)):
    sys.exit("torch has no wheel for macOS %s. It needs macOS 14 or later." % platform.mac_ver()[0])
if system != "Darwin" and (system != "Linux" or machine not in ("x86_64", "aarch64")):
    sys.exit("Linux on x86-64 or ARM64, or macOS, is needed, and this is %s on %s." % (system, machine))
if system == "Linux" and (platform.libc_ver()[0] != "glibc" or is_before(platform.libc_ver()[1], (2, 28))):
    sys.exit("torch has no wheel for this Linux. It needs glibc 2.28 or later.")
endef
export CHECK_PLATFORM

.PHONY: run test test-slow lint bench sandbox

run: .venv/.installed sandbox
	@exec $(BIN)/detectboard serve --port $(PORT) $(if $(RELEASE),--release $(RELEASE))

test: .venv/.installed-dev sandbox
	@$(COMPILE_SOURCE)
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder -m "not slow" $(ARGS)

test-slow: .venv/.installed-dev sandbox
	@$(COMPILE_SOURCE)
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder -m slow $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev sandbox
	$(BIN)/python -m benchmarks $(CORPORA) $(ONLY)

sandbox: .venv/.installed
	@$(BIN)/python -m evaluator.sandbox.install

$(BIN)/python:
	@$(PYTHON) -c "$$CHECK_PLATFORM"
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv. The first time takes a few minutes."
	$(INSTALL) .
	@$(COMPILE)
	@touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) '.[dev]'
	@$(COMPILE)
	@touch $@
