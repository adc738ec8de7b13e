# shellcheck shell=bash
# Environments for the Python client. Source this file from the repository root.
# There are two because conda-forge's LangChain excludes a current openai-agents;
# one has the oldest Python that the client supports, and the other a recent one.
# shellcheck source=tests/support/conda.sh
source tests/support/conda.sh

need_python_with_langchain() {
    need_conda langchain python=3.10 msgpack-python pip setuptools pytest=9 langchain-core=1.2.20 langchain=1.2.13
}

need_python_with_openai_agents() {
    need_conda openai-agents python=3.13 msgpack-python pip setuptools pytest=9 openai-agents=0.10.5
}

# Builds the wheel, installs it with pip under the given directory, and puts that on PYTHONPATH.
# It builds from a copy, because setuptools leaves files beside the sources.
install_python_client() {
    rm -rf "$1"
    mkdir -p "$1/source"
    cp -r client/python/{pyproject.toml,README.md,src} "$1/source"
    local pip=(python -m pip --quiet --disable-pip-version-check)
    "${pip[@]}" wheel --no-index --no-deps --no-build-isolation --wheel-dir "$1" "$1/source"
    "${pip[@]}" install --no-index --no-deps --root-user-action ignore --target "$1/site" "$1"/callwarden-*.whl
    export PYTHONPATH="$PWD/$1/site"
}
