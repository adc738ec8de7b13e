#!/usr/bin/env bash
# The C, Node and Python clients together on one broker.
set -euo pipefail
# shellcheck source=tests/support/node.sh
source tests/support/node.sh
# shellcheck source=tests/support/python.sh
source tests/support/python.sh
CALLWARDEN=$(realpath "${CALLWARDEN:-build/bin/callwarden}")
export CALLWARDEN

build_node_client
need_python_with_langchain
# The broker fixture is the Python client's.
PYTHONPATH="$PWD/client/python/src:$PWD/client/python/tests" python -m pytest --quiet -p conftest tests/integration/languages
