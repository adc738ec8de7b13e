- name: a small refund goes through
  tool: refund
  args: {order: A1, amount: 150, currency: USD}
  expect: allow

- name: the same refund again asks a person
  tool: refund
  args: {order: A1, amount: 150, currency: USD}
  expect: {decision: escalate, tier: repeated-refund}

- name: a large refund is held, and someone approves it
  tool: refund
  args: {order: A2, amount: 800, currency: USD}
  expect: {decision: escalate, tier: large-refund}
  approver: approves

- name: the retry runs
  tool: refund
  args: {order: A2, amount: 800, currency: USD}
  expect: allow

- name: the budget has 50 left
  tool: refund
  args: {order: A3, amount: 50.01, currency: USD}
  expect: {code: LIMIT_EXCEEDED, rule: daily-refunds}

- name: a refund that fails spends nothing
  tool: refund
  args: {order: A4, amount: 50, currency: USD}
  expect: allow
  spent: 0

- {tool: refund, args: {order: A5, amount: 50, currency: USD}, expect: allow}

- name: another currency cannot get round the budget
  tool: refund
  args: {order: A6, amount: 5, currency: EUR}
  expect: RISK_INVALID

- advance: 25h

- name: the next day has a new budget
  tool: refund
  args: {order: A3, amount: 50.01, currency: USD}
  expect: allow

- {tool: delete_order, expect: TOOL_NOT_ALLOWED}
