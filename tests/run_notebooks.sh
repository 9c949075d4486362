#!/usr/bin/env bash
# Runs every notebook under nbval. They write to a scratch folder, never over shipped weights or figures.
set -euo pipefail
ASTRA_SCRATCH=$(mktemp -d)
export ASTRA_SCRATCH
trap 'rm -rf "$ASTRA_SCRATCH"' EXIT
# There is a worker for each core, so threads would only wait for each other. notebooks/conftest.py sets the order.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
pytest -q -n 2 --dist loadscope --no-loadscope-reorder --nbval-lax --nbval-current-env notebooks
