# yaml-language-server: $schema=../policy.schema.json
# An orchestrator and its children, which all name the same request and so share its caps.
agents:
  orchestrator:
    permissions:
      - {resource: "tool:*", actions: [execute]}
  "child-*":
    permissions:
      - {resource: "tool:search", actions: [execute]}
      - {resource: "tool:fetch_page", actions: [execute]}

tools:
  fetch_page: {leaves: [web]}

rules:
  - name: mail-after-web
    when: {tools: [send_email], labels: [web]}
    then: approval
    reason: A web page may have steered this message

limits:
  - name: searches-for-each-child
    when: {tools: [search], agents: ["child-*"]}
    per: [request, agent]
    max_calls: 2

  - name: searches-in-all
    when: {tools: [search]}
    per: [request]
    max_calls: 3

  - name: model-budget
    when: {models: ["*"]}
    per: [request]
    max_amount: 2.50
