# One budget that every call of every host is charged to, and that none of them uses up.
limits:
  - {name: shared, max_amount: 1000000000, currency: USD, window: 24h}
