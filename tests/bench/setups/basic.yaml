# Two lists, a count and a tier. basic.rego says the same, but for the count.
allow: [search, fetch_page, send_email, pay, fs_read, fs_write]
deny: [fs_delete, shell]
max_calls_per_request: 100
rules:
  - {name: large, when: {min_amount: 1000}, then: approval}
