# The operator's policy. It binds every worker, and every key is optional.
#
#   callwarden policy check FILE        finds mistakes
#   callwarden reload                   puts a change in force
#   callwarden check TOOL --dry-run     explains a decision
#
# In a pattern, * stands for any run of characters. Quote a pattern that starts with one.

# Tools that never run.
deny: ["delete_*", "drop_*"]

# Tools that run only once a person has approved the exact call.
require_approval: [send_email]

# With an allow list, no other tool runs.
# allow: [search, fetch_page, send_email, pay, "fs_*"]

# What you know of a tool. This overrides what a worker says of it.
# tools:
#   pay: {amount_arg: amount, currency: USD, irreversible: true}
#   fetch_page: {leaves: [web]}

# Rules deny a call, or hold it for approval. Add "shadow: true" to watch one before it bites.
# rules:
#   - name: large-payment
#     when: {tools: [pay], min_amount: 1000}
#     then: approval
#   - name: workspace-only
#     when: {tools: [fs_write]}
#     unless: {args: {path: {under: /srv/app}}}
#     then: deny
#     reason: Only /srv/app is writable
#   - name: mail-after-web
#     when: {tools: [send_email], labels: [web]}
#     then: deny

# Limits count calls or money across all processes, over a rolling window or for ever.
limits:
  # Slows an agent that is stuck in a loop.
  - name: runaway
    per: [request, tool]
    max_calls: 20
    window: 5m
#   - name: daily-spend
#     when: {tools: [pay]}
#     per: [agent]
#     max_amount: 10000
#     currency: USD
#     window: 24h

# How long an approval may wait for a decision, and then to be spent.
# approvals: {pending_for: 24h, valid_for: 1h}
