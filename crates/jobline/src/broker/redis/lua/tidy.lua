-- Forgets a slice of the keys that no longer limit anything. Returns how many.
local ended = call('ZRANGEBYSCORE', prefix .. 'usage-ends', '-inf', now(), 'LIMIT', 0, SLICE)
if #ended > 0 then
  call('HDEL', prefix .. 'usage', unpack(ended))
  call('ZREM', prefix .. 'usage-ends', unpack(ended))
end
return #ended
