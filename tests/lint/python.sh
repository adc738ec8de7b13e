#!/usr/bin/env bash
# ruff on every Python file, and mypy on the Python client and its examples.
set -euo pipefail
# shellcheck source=tests/support/conda.sh
source tests/support/conda.sh
need_conda python-lint ruff=0.16 mypy=2.3

python_files() { git ls-files -z --cached --others --exclude-standard '*.py'; }

python_files | xargs -0 ruff check --quiet
python_files | xargs -0 ruff format --quiet --diff
mypy --no-error-summary --config-file client/python/pyproject.toml --cache-dir build/mypy \
    client/python/src client/examples/*.py client/python/tests/typed_usage.py
