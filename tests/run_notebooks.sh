#!/usr/bin/env bash
# Runs every notebook under nbval. They write to a scratch folder, never over shipped weights or figures.
set -euo pipefail
ASTRA_SCRATCH=$(mktemp -d)
export ASTRA_SCRATCH
trap 'rm -rf "$ASTRA_SCRATCH"' EXIT
pytest -q -n 2 --dist loadscope --nbval-lax --nbval-current-env notebooks
