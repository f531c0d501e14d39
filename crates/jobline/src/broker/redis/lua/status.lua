-- ARGV[3]: queue. Returns the counts of ready, delayed and parked jobs, 1 if paused, and the first ready job or ''.
local queue = ARGV[3]
local delayed = prefix .. 'delayed:' .. queue
local due = call('ZCOUNT', delayed, '-inf', now())
local first = call('LINDEX', prefix .. 'ready:' .. queue, 0) or due > 0 and call('ZRANGE', delayed, 0, 0)[1]
return {
  call('LLEN', prefix .. 'ready:' .. queue) + due,
  call('ZCARD', delayed) - due,
  tonumber(call('HGET', prefix .. 'parked', queue) or 0),
  call('SISMEMBER', prefix .. 'paused', queue),
  first or '',
}
