rules:
  - {name: stranger, when: {tools: [send], args: {to: {not_from: [user, "tool:fetch"]}}}, then: deny}
