#!/usr/bin/env bash
# Types and format of the npm package, and ESLint on all JavaScript in the repository.
set -euo pipefail
# shellcheck source=tests/support/node.sh
source tests/support/node.sh

build_node_client
PATH=$PWD/client/node/node_modules/.bin:$PATH
eslint --config client/node/eslint.config.js --max-warnings 0 .
tsc --project client/node/test/types
prettier --log-level warn --check client/node/{src,test,eslint.config.js}
