#!/usr/bin/env bash
# The Python client, installed from its wheel, against the real broker and frameworks. Arguments go to pytest.
set -euo pipefail
# shellcheck source=tests/support/python.sh
source tests/support/python.sh
CALLWARDEN=$(realpath "${CALLWARDEN:-build/bin/callwarden}")
export CALLWARDEN

tests=client/python/tests

need_python_with_langchain
install_python_client build/python-client
python -m pytest --quiet $tests --ignore $tests/test_openai_agents.py "$@"

need_python_with_openai_agents
# Also what depends most on the version of Python: asyncio, fork and inspection.
python -m pytest --quiet $tests/test_{openai_agents,connections,functions,provenance}.py "$@"
