# 20 rules and 3 limits. Ten of the rules are judged for the benchmark's call, and all three limits charge it.
allow: [search, fetch_page, send_email, pay, refund, "fs_*", "db_*", deploy]
deny: [fs_delete, shell]
max_calls_per_request: 100

agents:
  researcher:
    permissions:
      - {resource: "tool:search", actions: [execute]}
      - {resource: "tool:fetch_page", actions: [execute]}
  billing:
    permissions:
      - {resource: "tool:*", actions: [execute]}

tools:
  pay: {amount_arg: amount, currency_arg: currency, irreversible: true}
  fetch_page: {leaves: [web]}

rules:
  - {name: large, when: {min_amount: 1000}, then: approval}
  - {name: huge, when: {min_amount: 100000}, then: deny}
  - {name: irreversible, when: {irreversible: true}, then: approval}
  - {name: personal-data, when: {data_classes: [pii, health]}, then: approval}
  - {name: interns, when: {agents: ["intern-*"]}, then: approval}
  - {name: known-hosts, when: {tools: [search, fetch_page]}, unless: {args: {url: {host: [example.com, "*.example.com"]}}}, then: deny}
  - {name: page-size, when: {tools: [search], args: {limit: {min: 101}}}, then: deny}
  - {name: salaries, when: {tools: [search], args: {query: {contains: salary}}}, then: approval}
  - {name: card-numbers, when: {tools: [search], args: {query: {matches: '.*\d{16}.*'}}}, then: deny}
  - {name: search-after-secrets, when: {tools: [search], labels: [secrets]}, then: deny}
  - {name: mail-after-web, when: {tools: [send_email], labels: [web]}, then: approval}
  - {name: outside-mail, when: {tools: [send_email]}, unless: {args: {to: {matches: '[^@]+@example\.com'}}}, then: approval}
  - {name: write-in-workspace, when: {tools: [fs_write]}, unless: {args: {path: {under: /srv/app}}}, then: deny}
  - {name: read-in-srv, when: {tools: [fs_read]}, unless: {args: {path: {under: /srv}}}, then: deny}
  - {name: key-files, when: {tools: ["fs_*"], args: {path: {contains: .pem}}}, then: deny}
  - {name: drop-table, when: {tools: ["db_*"], args: {sql: {contains: drop table}}}, then: deny}
  - {name: database-writes, when: {tools: [db_write]}, then: approval}
  - {name: production, when: {tools: [deploy], args: {target: {equals: production}}}, then: approval}
  - {name: refunds, when: {tools: [refund]}, unless: {agents: [billing]}, then: deny}
  - {name: dollars-only, when: {tools: [pay]}, unless: {currency: USD}, then: deny}

limits:
  - {name: daily-spend, per: [agent], max_amount: 1000000000, currency: USD, window: 24h}
  - {name: tool-rate, per: [agent, tool], max_calls: 1000000000, window: 1m}
  - {name: calls-in-request, per: [request], max_calls: 500}
