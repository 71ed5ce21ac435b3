# A thin front to the CMake presets. docs/building.md describes the targets and options.
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
# Lets ccache share objects with other checkouts, and with pip's build.
export CCACHE_BASEDIR ?= $(CURDIR)
export CCACHE_NOHASHDIR ?= 1

.PHONY: all run test sanitize sanitized-build format clean build-tools python-environment
.NOTPARALLEL:

# $(call build,PRESET,CONFIGURE FLAGS,BUILD FLAGS)
define build
	cmake --preset $(1) $(2) $(CMAKE_FLAGS)
	cmake --build --preset $(1) --parallel $(JOBS) $(3)
endef

all: build-tools
	$(call build,default,,--target tilewright)

# Only the starter kernels, and none for a GPU that is not there.
run: build-tools
	$(call build,starter,-DTILEWRIGHT_CUDA=$(if $(shell scripts/list_gpus),ON,OFF),--target tilewright)
	build-starter/tilewright gemm --random 512x512x512 --check
	@[ -z "$$(scripts/list_gpus)" ] || echo "For this GPU's fastest kernels, which it proves and times: make && build/tilewright tune"

# TEST_PYTHON names an interpreter to use instead of a virtual environment; empty, it leaves Python out.
ifeq ($(origin TEST_PYTHON),undefined)
TEST_PYTHON = $$(scripts/python_environment)
test: python-environment
endif
test: build-tools
	$(call build,default,-DTILEWRIGHT_PYTHON="$(TEST_PYTHON)")
	ctest --preset default --parallel $(JOBS)

sanitized-build: build-tools
	$(call build,sanitize)

sanitize: sanitized-build
	ctest --preset sanitize --parallel $(JOBS)

format:
	scripts/install_packages lint
	scripts/check_format --fix

clean:
	rm -rf build build-starter build-sanitize build-toolkit build-architectures build-site build-cp3*

build-tools:
	@scripts/install_packages build

python-environment:
	@scripts/install_packages python
	@scripts/python_environment >/dev/null
