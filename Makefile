# The front door. Each target installs what it lacks; tools/common.sh says where.

PREFIX ?= /usr/local
export PREFIX DESTDIR INPUT

.PHONY: build demo test lint bench gpu-bench docs install package clean help
.NOTPARALLEL:

build: ## Build build/bin/vinfer and the plug-ins; GPU=cuda takes the runtimes' CUDA builds
	@$(if $(GPU),VINFER_GPU='$(GPU)') tools/build vinfer_cli vinfer_plugins

demo: build ## Restore a damaged clip, or INPUT=file
	@tools/demo

test: ## Run the tests; ARGS go to pytest
	@tools/test $(ARGS)

lint: ## Check formatting, types and linters
	@tools/lint

bench: ## Measure beside FFmpeg; ARGS=--help lists the tables
	@tools/bench $(ARGS)

gpu-bench: ## Write build/gpu-bench, a folder that measures any machine's GPU
	@tools/gpu-bench

docs: ## Write docs/filters.md from the option tables
	@tools/build vinfer_docs

install: ## Install under PREFIX (/usr/local)
	@tools/install

package: ## Write a .deb and a wheel to build/packages
	@tools/package

clean: ## Remove the build folders; environments stay
	rm -rf build build-*

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-9s %s\n", $$1, $$2 }' Makefile
