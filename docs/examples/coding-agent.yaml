# yaml-language-server: $schema=../policy.schema.json
# A coding agent in one project: everyday work asks nobody, and the rest waits for a person.
# A build or a test runs whatever the agent wrote, so this is no sandbox. Run `callwarden reload` after an edit.

# Where each tool has its command or its files. Other tools are left to the host's own prompts.
tools:
  # Claude Code and Codex
  Bash: {command_arg: command, ignore_args: [description, timeout]}
  Monitor: {command_arg: command, ignore_args: [description]}
  apply_patch: {patch_arg: command}
  view_image: {reads_arg: path}
  Read: {reads_arg: file_path}
  Grep: {reads_arg: path}
  Write: {writes_arg: file_path}
  Edit: {writes_arg: file_path}
  MultiEdit: {writes_arg: file_path}
  NotebookEdit: {writes_arg: notebook_path}
  # Gemini CLI
  run_shell_command: {command_arg: command, directory_arg: dir_path, ignore_args: [description]}
  read_file: {reads_arg: file_path}
  read_many_files: {reads_arg: include}
  grep_search: {reads_arg: dir_path}
  search_file_content: {reads_arg: dir_path}
  write_file: {writes_arg: file_path}
  replace: {writes_arg: file_path, ignore_args: [instruction]}

require_approval: [PowerShell]

rules:
  - name: unfamiliar
    reason: It is not an everyday command
    then: approval
    when: {tools: [Bash, Monitor, run_shell_command]}
    unless:
      args:
        command:
          runs:
            - cd|pushd|popd|pwd|echo|printf|test|[|[[|true|false|:|read|set|export|unset|exit|break|continue|wait
            - ls|tree|find|fd|stat|file|du|df|wc|which|type|basename|dirname|realpath|readlink|command
            - cat|head|tail|nl|tac|rev|grep|egrep|rg|sed|awk|cut|tr|sort|uniq|comm|paste|column|diff|cmp|jq
            - od|xxd|hexdump|strings|base64|md5sum|sha1sum|sha256sum|shasum|tar|gzip|gunzip|zcat
            - less|fold|fmt|expand|join|yes|cksum|sha512sum|nm|objdump|readelf|truncate|unlink|free|uptime
            - mkdir|rmdir|touch|cp|mv|rm|ln|tee|chmod|mktemp|apply_patch
            - date|sleep|seq|expr|uname|whoami|id|hostname|nproc|ps|pgrep|jobs
            - git status|diff|log|show|blame|grep|shortlog|describe|reflog|rev-*|ls-*|cat-file|check-ignore|--version
            - git add|commit|mv|rm|branch|switch|checkout|stash|tag|reset|merge|merge-base|rebase|cherry-pick|revert
            - git init|fetch|pull|push|clean|remote|worktree|show-ref|for-each-ref
            - git format-patch|range-diff|show-branch|name-rev|count-objects|diff-tree|check-attr
            - git submodule|bisect status|summary|start|good|bad|skip|log|reset
            - git restore --staged
            - git config --get|--get-*|--list|-l|user.name|user.email
            - npm|pnpm|yarn|bun install|i|ci|add|remove|uninstall|update|init|pack|ls|list|view|info|why|outdated|audit|exec|--version|-v
            - npm|pnpm|yarn|bun test|t|start|build|lint|check|typecheck|format|dev|tsc|eslint|prettier|jest|vitest|test:*|lint:*|build:*
            - npm|pnpm run
            # Their `run` may also start a program, so these name the scripts.
            - yarn|bun run test|start|build|lint|check|typecheck|format|dev|tsc|eslint|prettier|jest|vitest|*:*|*.ts|*.js
            - npm -w|--workspace|--prefix * test|run|install
            - pnpm --filter|-F|--prefix|-C * test|run|build|lint|install|add
            - pnpm -r|-w test|run|build|lint|install|add
            - node|npx|tsc|tsx|eslint|prettier|biome|jest|vitest|mocha|vite
            - playwright|deno test|check|lint|fmt
            - python|python3|python3.*|pytest|ruff|black|isort|flake8|pylint|mypy|pyright|tox|coverage
            - pip|pip3 install|list|show|freeze|check|--version
            - uv|poetry init|run|sync|install|add|remove|lock|venv|pip|--version
            - source|. .venv/bin/activate|venv/bin/activate
            - cargo build|check|test|nextest|run|bench|clippy|fmt|doc|new|init|add|remove|update|tree|metadata|clean|--version
            - cargo +* build|check|test|clippy|fmt
            - go build|test|run|generate|vet|fmt|mod|get|list|doc|env|version
            - make|cmake|ctest|ninja|cc|gcc|g++|clang|clang++|clang-format|clang-tidy|rustc|rustfmt|gofmt|golangci-lint|shellcheck
            - mvn|./mvnw|gradle|./gradlew|java|javac
            - ruby|rspec|rubocop
            - bundle exec|install
            - dotnet build|test|run|restore|format
            - node_modules/.bin/*|./node_modules/.bin/*|.venv/bin/*|venv/bin/*

  - name: beyond-the-project
    reason: It publishes, or installs outside the project
    then: approval
    when:
      tools: [Bash, Monitor, run_shell_command]
      args:
        command:
          runs:
            - git push|send-pack
            - git remote add|set-url|remove|rm|rename
            - npm|pnpm|yarn|bun install|i|add|update|remove|uninstall -g|--global|--location=global
            - npm|pnpm|yarn|bun run deploy*|publish*|release*
            - npm|pnpm -w|--workspace|--filter|-F|--prefix|-C|-r deploy*|publish*|release*
            - git config user.name|user.email --global|--system
            - go env -w|-u
            - go run *@*
            - make|ninja|mvn|mvnw|gradle|gradlew install|deploy|publish|release
            - cmake --install
            - pip|pip3|uv install|pip --user|--system|--break-system-packages
            - twine|http.server|callwarden

  - name: discards-work
    reason: It can discard work that is not committed or pushed
    then: approval
    when:
      tools: [Bash, Monitor, run_shell_command]
      args:
        command:
          runs:
            - git clean
            - git reset --hard|--merge
            - git checkout --|-f|-B|-p|--ours|--theirs
            - git switch -f|-C|--force-create|--discard-changes
            - git restore -W|--worktree
            - git stash drop|clear
            - git branch -D|-M|-C|-f
            - git tag -d|--delete|-f
            - git rm|mv|worktree|fetch|pull -f
            - git reflog expire|delete|drop

  - name: skips-hooks
    reason: It skips git's hooks
    then: approval
    when: {tools: [Bash, Monitor, run_shell_command], args: {command: {runs: [git commit|merge --no-verify, git commit -n]}}}

  - name: secrets
    reason: It may read or change secrets
    then: approval
    when:
      touches: [.env, .env.*, .env-*, "*.env", .envrc, "*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.tfstate",
                id_rsa, id_dsa, id_ecdsa, id_ed25519, .netrc, .npmrc, .pypirc, .git-credentials,
                credentials.json, secrets.json, secrets.y*ml,
                "!.env.example", "!.env.sample", "!.env.template", "!example.env", "!process.env", "!cacert.pem",
                ~/.ssh, ~/.gnupg, ~/.aws, ~/.azure, ~/.kube, ~/.docker, ~/.config/gcloud, ~/.config/gh,
                ~/.config/git/credentials, ~/.vault-token, ~/.terraform.d, ~/.m2/settings.xml, ~/.my.cnf, ~/.gem/credentials,
                ~/.pgpass, ~/.cargo/credentials*, ~/.*_history, ~/.claude.json, ~/.claude/.credentials.json,
                ~/.codex/auth.json, ~/.gemini/oauth_creds.json, /etc/shadow, /proc/*/environ,
                $*TOKEN*, $*SECRET*, $*PASSWORD*, $*_KEY]

  - name: secrets-by-glob
    reason: It may search files of secrets
    then: approval
    when: {tools: [Grep], args: {glob: {matches: '(?is)(.*[/{, ])?\.[e*].*|.*\.(env|pem|key).*'}}}

  - name: secrets-by-include
    reason: It may search files of secrets
    then: approval
    when: {tools: [grep_search, search_file_content], args: {include: {matches: '(?is)(.*[/{, ])?\.[e*].*|.*\.(env|pem|key).*'}}}

  - name: outside-the-project
    reason: It may write outside the project
    then: approval
    when: {writes: /}
    unless: {writes: [/tmp, "!~", ~/.claude/plans, ~/.claude/projects/*/memory, "/srv/project"]}

  - name: the-guards
    reason: It may change git's own files, the host's settings or callwarden's
    then: approval
    when:
      writes: [.git, .husky, .githooks, .claude/settings*, .claude/hooks, .claude/agents, .mcp.json, .codex, .gemini,
               "/srv/project/.git", ~/.local/state/callwarden, "/var/lib/callwarden"]
