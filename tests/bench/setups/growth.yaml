# For bench-growth. The benchmark adds, under `tools`, the tools that leave labels.
require_approval: [pay]
rules:
  - {name: tainted, when: {tools: [send_email], labels: [web]}, then: deny}
tools:
