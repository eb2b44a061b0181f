#!/bin/sh
# Rewrites python/mixscout/_core.pyi from the built extension. Run it after changing a binding.
set -eu
cd "$(dirname "$0")/.."
pybind11-stubgen mixscout._core --output-dir .
ruff check --quiet --fix-only --unsafe-fixes mixscout/_core.pyi
ruff format --quiet mixscout/_core.pyi
