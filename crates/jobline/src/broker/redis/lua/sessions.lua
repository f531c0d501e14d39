-- Returns each worker's id, its description, and 1 if its lease has expired.
local leases, sessions = call('ZRANGE', prefix .. 'leases', 0, -1, 'WITHSCORES'), {}
for i = 1, #leases, 2 do
  local about = call('HGET', prefix .. 'workers', leases[i]) or ''
  sessions[#sessions + 1] = { leases[i], about, tonumber(leases[i + 1]) < now() and 1 or 0 }
end
return sessions
