- {tool: search, agent_id: child-1, times: 2, expect: allow}

- name: one child cannot take the whole cap
  tool: search
  agent_id: child-1
  expect: {decision: deny, rule: searches-for-each-child}

- {tool: search, agent_id: child-2, expect: allow}

- name: the shared cap binds the orchestrator too
  tool: search
  agent_id: orchestrator
  expect: {decision: deny, rule: searches-in-all}

- name: another request starts afresh
  tool: search
  agent_id: child-1
  request_id: another
  expect: allow

- name: children send no mail
  tool: send_email
  agent_id: child-1
  expect: POLICY_NO_MATCHING_PERMISSION

- {tool: send_email, agent_id: orchestrator, expect: allow}
- {tool: fetch_page, agent_id: child-2, expect: allow}

- name: what a child has read holds the orchestrator's mail
  tool: send_email
  agent_id: orchestrator
  expect: {decision: escalate, tier: mail-after-web}

- {model: large, risk: {amount: 2}, expect: allow, spent: 1.25}
- {model: large, risk: {amount: 1.25}, expect: allow}
- {model: small, risk: {amount: 0.01}, expect: LIMIT_EXCEEDED}
