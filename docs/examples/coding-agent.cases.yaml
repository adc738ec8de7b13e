- {tool: Bash, cwd: /srv/project, home: /home/dev, args: {command: "cd app && npm test 2>&1 | tail -20"}, expect: allow}
- {tool: Bash, cwd: /srv/project, home: /home/dev, args: {command: "git commit -m 'no git push'"}, expect: allow}
- {tool: Edit, cwd: /srv/project, home: /home/dev, args: {file_path: /srv/project/src/main.c}, expect: allow}

- {tool: Bash, cwd: /srv/project, home: /home/dev, args: {command: "echo $(git push)"}, expect: escalate}
- {tool: Bash, cwd: /srv/project, home: /home/dev, args: {command: git reset --hard}, expect: {tier: discards-work}}
- {tool: Bash, cwd: /srv/project, home: /home/dev, args: {command: cd .. && rm -r other}, expect: {tier: outside-the-project}}
- {tool: write_file, cwd: /srv/project, home: /home/dev, args: {file_path: .git/hooks/pre-commit}, expect: {tier: the-guards}}

- name: a link does not hide a secret
  tool: Read
  cwd: /srv/project
  home: /home/dev
  args: {file_path: /srv/project/notes}
  links: {/srv/project/notes: /srv/project/.env}
  expect: {tier: secrets}

- name: a push waits for a person
  tool: Bash
  cwd: /srv/project
  home: /home/dev
  args: {command: git push, description: Push the branch}
  expect: escalate
  approver: approves

- name: the retry may be described in other words
  tool: Bash
  cwd: /srv/project
  home: /home/dev
  args: {command: git push, description: Push it again}
  expect: allow
