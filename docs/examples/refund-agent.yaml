# yaml-language-server: $schema=../policy.schema.json
# A support agent that may refund small sums by itself, within a daily budget.
allow: [find_order, refund, send_email]

tools:
  refund: {amount_arg: amount, currency_arg: currency, irreversible: true}

rules:
  - name: large-refund
    when: {tools: [refund], amount_above: 200}
    then: approval
    reason: Refunds above 200 need a second look

limits:
  - name: daily-refunds
    when: {tools: [refund]}
    per: [agent]
    max_amount: 1000
    currency: USD
    window: 24h
    settle: true # a refund that failed can give its sum back

  - name: repeated-refund
    when: {tools: [refund]}
    per: [args]
    max_calls: 1
    window: 7d
    then: approval

redact: [iban, "card_*"] # beside the passwords, tokens and keys that are always masked
