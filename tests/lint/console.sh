#!/usr/bin/env bash
# Types and format of the console's page, with the tools of the npm package. node.sh runs ESLint on it.
set -euo pipefail
# shellcheck source=tests/support/node.sh
source tests/support/node.sh

build_node_client
PATH=$PWD/client/node/node_modules/.bin:$PATH
tsc --project client/console
prettier --log-level warn --print-width 110 --check client/console tests/integration/console/*.js
