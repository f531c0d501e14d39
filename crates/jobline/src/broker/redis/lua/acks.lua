-- Heads the scripts that end leases.

-- A lease is first kept as one string, since quick jobs end before the next call and then cost nothing each.
-- This moves the others into the worker's hash: those at `offsets` (4 bytes each) if the lease is that of the
-- call `answered`, and otherwise all.
local function hold_latest(worker, answered, offsets)
  local key = prefix .. 'latest:' .. worker
  local number = call('HGET', key, 'call')
  if not number then return end
  if number ~= answered or offsets ~= '' then
    local jobs, fields = call('HGET', key, 'jobs'), {}
    local function hold(at)
      local length = struct.unpack('>I4', jobs, at + 20)
      fields[#fields + 1] = string.sub(jobs, at, at + 19)
      fields[#fields + 1] = string.sub(jobs, at, at + length - 1)
      return at + length
    end
    if number == answered then
      for i = 1, #offsets, 4 do hold(struct.unpack('>I4', offsets, i) + 1) end
    else
      local at = 1
      while at < #jobs do at = hold(at) end
    end
    call('HSET', prefix .. 'held:' .. worker, unpack(fields))
  end
  call('DEL', key)
end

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
