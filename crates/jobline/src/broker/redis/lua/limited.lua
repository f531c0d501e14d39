-- Returns the time, a slice of keys with their usage, and a slice of lanes with their lengths.
local keys, lengths = {}, {}
for _, key in ipairs(call('ZREVRANGEBYSCORE', prefix .. 'usage-ends', '+inf', now(), 'LIMIT', 0, SLICE)) do
  keys[#keys + 1] = { key, call('HGET', prefix .. 'usage', key) }
end
for _, queue in ipairs(call('SMEMBERS', prefix .. 'queues')) do
  for _, lane in ipairs(call('ZRANGEBYSCORE', prefix .. 'lanes:' .. queue, '-inf', '+inf', 'LIMIT', 0, SLICE - #lengths)) do
    lengths[#lengths + 1] = { lane, call('LLEN', prefix .. 'lane:' .. queue .. ':' .. lane) }
  end
end
return { now(), keys, lengths }
