- {tool: write_file, args: {path: /srv/project/src/main.c}, expect: allow}
- {tool: read_file, args: {path: /srv/project/../other/main.c}, expect: {rule: project-only}}
- {tool: read_file, args: {path: src/main.c}, expect: {rule: project-only}}
- {tool: read_file, args: {path: /srv/project/.env.local}, expect: {rule: no-secrets}}
- {tool: write_file, args: {path: /srv/project/src/../.git/config}, expect: {rule: leave-git-alone}}

- {tool: run_command, args: {command: make test}, expect: allow}

- name: a known command with a tail is held, and turned down
  tool: run_command
  args: {command: make test; make deploy}
  expect: escalate
  approver: rejects

- name: nobody is asked twice
  tool: run_command
  args: {command: make test; make deploy}
  expect: APPROVAL_REJECTED

- {tool: fetch_page, args: {url: "https://docs.example.com/api"}, expect: allow}
- {tool: fetch_page, args: {url: "https://docs.example.com.other.test/"}, expect: deny}

- {tool: list_directory, args: {path: /srv/project}, times: 10, expect: allow}
- {tool: list_directory, args: {path: /srv/project}, expect: {tier: stuck-in-a-loop}}
- advance: 6m
- {tool: list_directory, args: {path: /srv/project}, expect: allow}
