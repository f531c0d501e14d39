-- Revokes a worker's lease if it has expired, and forgets the worker once it holds nothing.
-- ARGV[3..]: worker, 1 to revoke a live lease too. Returns how many jobs it holds, or nil if the lease stands.
local worker = ARGV[3]
if ARGV[4] ~= '1' and tonumber(call('ZSCORE', prefix .. 'leases', worker) or -1) >= now() then return nil end
call('DEL', prefix .. 'call:' .. worker)
hold_latest(worker)
local held = call('HLEN', prefix .. 'held:' .. worker)
if held > 0 then
  call('ZADD', prefix .. 'leases', -1, worker)
else
  call('ZREM', prefix .. 'leases', worker)
  call('HDEL', prefix .. 'workers', worker)
end
return held
