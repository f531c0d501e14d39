-- Heads the scripts that end leases.
--
-- From ARGV[at]: a count and that many tickets of jobs that need no more than forgetting; then a count and, for
-- each other job, its ticket, when it was leased (0 if it ran), a delay, and its new envelope or ''.
local function acknowledge(held, at)
  local last = at + ARGV[at]
  for first = at + 1, last, SLICE do
    call('HDEL', held, unpack(ARGV, first, math.min(first + SLICE - 1, last)))
  end
  for i = last + 2, last + 1 + 4 * ARGV[last + 1], 4 do
    local envelope = call('HGET', held, ARGV[i])
    if envelope then
      call('HDEL', held, ARGV[i])
      local queue, lane = queue_and_lane(envelope)
      local leased_at = tonumber(ARGV[i + 1])
      if lane ~= '' then
        for _, limit in ipairs(limits_of(lane)) do
          if not limit.cores then give_back(limit, leased_at) end
        end
        if leased_at > 0 then call('ZADD', prefix .. 'lanes:' .. queue, 'XX', now(), lane) end
      end
      if ARGV[i + 3] ~= '' then place(ARGV, i + 3, i + 3, tonumber(ARGV[i + 2])) end
    end
  end
end
