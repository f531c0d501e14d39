-- Removes a slice of a queue's waiting jobs.
-- ARGV[3]: queue. Returns their tickets.
local queue, tickets = ARGV[3], {}
write_despite_full_memory()

local function removed(jobs, step)
  for i = 1, jobs and #jobs or 0, step do tickets[#tickets + 1] = string.sub(jobs[i], 1, 20) end
end

removed(call('LPOP', prefix .. 'ready:' .. queue, SLICE), 1)
removed(call('ZPOPMIN', prefix .. 'delayed:' .. queue, SLICE), 2)
local unlimited = #tickets
for _, lane in ipairs(call('ZRANGE', prefix .. 'lanes:' .. queue, 0, SLICE - 1)) do
  if #tickets >= SLICE then break end
  local key = prefix .. 'lane:' .. queue .. ':' .. lane
  removed(call('LPOP', key, SLICE), 1)
  if call('EXISTS', key) == 0 then remove_lane(queue, lane) end
end
if #tickets > unlimited then call('HINCRBY', prefix .. 'parked', queue, unlimited - #tickets) end
return tickets
