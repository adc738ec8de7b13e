# yaml-language-server: $schema=../policy.schema.json
# A coding agent kept inside one folder. Paths are judged as text, so keep links that lead out of it away,
# and remember that a build runs whatever code the agent has written: give that a sandbox too.
allow: [read_file, write_file, list_directory, run_command, fetch_page]

rules:
  - name: project-only
    when: {tools: [read_file, write_file, list_directory]}
    unless: {args: {path: {under: /srv/project}}}
    then: deny
    reason: Use absolute paths inside /srv/project

  - name: no-secrets
    when: {args: {path: {matches: '.*/\.env[^/]*[/.]*'}}}
    then: deny
    reason: Files of secrets are off limits

  - name: leave-git-alone
    when: {tools: [write_file], args: {path: {under: /srv/project/.git}}}
    then: deny

  - name: unfamiliar-command
    when: {tools: [run_command]}
    unless: {args: {command: {matches: 'git (status|diff|log)|make( test)?'}}}
    then: approval

  - name: documentation-only
    when: {tools: [fetch_page]}
    unless: {args: {url: {host: [docs.example.com, "*.docs.example.com"]}}}
    then: deny

limits:
  - name: stuck-in-a-loop
    per: [request, tool, args]
    max_calls: 10
    window: 5m
    then: approval
