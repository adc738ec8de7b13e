-- An outcome in Redis: the audit row and its index by request. It is spared looking the call up.
local request, tool, agent, parent, duration = unpack(ARGV)
local id = redis.call('XADD', 'audit', '*', 'type', 'tool.completed', 'request_id', request, 'agent_id', agent,
  'tool', tool, 'parent_id', parent, 'duration_ms', duration)
return redis.call('RPUSH', 'events:' .. request, id)
