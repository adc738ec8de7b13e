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
oldest_python=$(command -v python)
need_python_with_openai_agents

# The two run side by side. The newer also repeats what depends most on the version: asyncio, fork and inspection.
pytest=(-m pytest --quiet -p no:cacheprovider "$@")
python "${pytest[@]}" $tests/test_{openai_agents,connections,functions,provenance}.py >build/python-newer.log 2>&1 &
newer=$!
status=0
PATH=${oldest_python%/*}:$PATH python "${pytest[@]}" $tests --ignore $tests/test_openai_agents.py || status=$?
wait "$newer" || status=$?
cat build/python-newer.log
exit "$status"
