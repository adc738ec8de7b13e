-- A check in Redis: the deny list, the count, the audit row and its index by request.
-- It is spared the broker's allow list, rules, canonical arguments, masking and hash chain.
local request, tool, agent, args, amount, currency, attempt = unpack(ARGV)
if redis.call('SISMEMBER', 'deny', tool) == 1 then
  return redis.error_reply('TOOL_DENIED')
end
if redis.call('HINCRBY', 'calls:' .. request, tool, '1') > 100 then
  return redis.error_reply('MAX_CALLS_EXCEEDED')
end
local id = redis.call('XADD', 'audit', '*', 'type', 'tool.executed', 'request_id', request, 'agent_id', agent,
  'tool', tool, 'action', 'execute', 'resource', 'tool:' .. tool, 'decision', 'allow', 'amount', amount,
  'currency', currency, 'args', args, 'attempt', attempt)
redis.call('RPUSH', 'events:' .. request, id)
return id
