deny: [delete_database]
require_approval: [send_email]
max_calls_per_request: 3
tools:
  pay: {amount_arg: amount, currency: USD}
  fetch_page: {leaves: [web]}
rules:
  - {name: large, when: {min_amount: 1000}, then: approval}
  - {name: post-after-web, when: {tools: [post], labels: [web]}, then: deny}
limits:
  - {name: spend, when: {tools: [pay]}, per: [agent], max_amount: 5000, currency: USD, window: 36135d}
  - {name: once, when: {tools: [refund]}, per: [args], max_calls: 1}
approvals: {pending_for: 36135d, valid_for: 36135d}
