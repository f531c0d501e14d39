-- Extends a worker's lease, or starts it if a description is given.
-- ARGV[3..]: worker, milliseconds, description or ''. Returns 0 if the lease is lost.
write_despite_full_memory()
if ARGV[5] ~= '' then
  call('HSET', prefix .. 'workers', ARGV[3], ARGV[5])
elseif tonumber(call('ZSCORE', prefix .. 'leases', ARGV[3]) or -1) < 0 then
  return 0
end
call('ZADD', prefix .. 'leases', now() + ARGV[4], ARGV[3])
return 1
