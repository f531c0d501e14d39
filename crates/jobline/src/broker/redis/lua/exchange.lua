-- Ends a worker's finished leases, then leases more jobs.
-- ARGV[3..]: worker, call number, most jobs, most jobs that take a core, the number of the call before or
--            0 if it got no answer, the offsets in its answer of the jobs still to be held, a count of queues, each
--            queue's name and share, then the acknowledgements (see acks.lua).
-- Returns nil if the lease is lost. Otherwise: the envelopes end to end, the time, when more is due (or -1),
-- whether a limit holds jobs back, and how many jobs the worker holds.
local worker, most, cores = ARGV[3], tonumber(ARGV[5]), tonumber(ARGV[6])
local held, last_queue = prefix .. 'held:' .. worker, 9 + 2 * ARGV[9]
write_despite_full_memory()
if tonumber(call('ZSCORE', prefix .. 'leases', worker) or -1) < 0 then return nil end
if not is_new_call(worker, ARGV[4]) then return nil end
refilled = {}
hold_latest(worker, ARGV[7], ARGV[8])
acknowledge(held, last_queue + 1)

local leased, count, visits, next_due, parked = {}, 0, 0, NEVER, 0

local function lease(key, wanted)
  local jobs = wanted > 0 and call('LPOP', key, wanted)
  if not jobs then return 0 end
  leased[#leased + 1], count = table.concat(jobs), count + #jobs
  return #jobs
end

local function promote_due_jobs(queue)
  local key = prefix .. 'delayed:' .. queue
  local due = call('ZRANGEBYSCORE', key, '-inf', now(), 'LIMIT', 0, SLICE)
  for i = 1, #due do place(due, i, i, 0) end
  if #due > 0 then call('ZREMRANGEBYRANK', key, 0, #due - 1) end
end

-- How many of a lane's jobs its shared limits let start; when to look again; and the key that is full, if one is.
local function lane_room(limits)
  local least, opens, full = SLICE, now(), nil
  for _, limit in ipairs(limits) do
    if not limit.cores then
      local jobs, at = room(limit)
      least = math.min(least, jobs)
      if jobs == 0 and at > opens then opens, full = at, at == NEVER and limit.key or nil end
    end
  end
  return least, opens, full
end

local function takes_a_core(lane)
  return string.find(lane, ',"cores":true', 1, true)
end

local function lease_from_lane(queue, lane, wanted)
  local key, limits = prefix .. 'lane:' .. queue .. ':' .. lane, limits_of(lane)
  local jobs = lease(key, math.min(wanted, lane_room(limits), takes_a_core(lane) and cores or wanted))
  if jobs > 0 then
    call('HINCRBY', prefix .. 'parked', queue, -jobs)
    call('HSET', prefix .. 'served:' .. queue, lane, now() + 1)
    for _, limit in ipairs(limits) do
      if limit.cores then cores = cores - jobs else take(limit, jobs) end
    end
  end
  if call('EXISTS', key) == 0 then
    remove_lane(queue, lane)
  else
    local _, opens, full = lane_room(limits)
    call('ZADD', prefix .. 'lanes:' .. queue, opens, lane)
    if full then call('SADD', prefix .. 'waiters:' .. full, queue .. ':' .. lane) end
  end
end

-- About `most` lanes that are due, those served longest ago first. Lanes that share a key fall due together,
-- so all that tie with the last are included.
local function due_lanes(queue, most)
  local key = prefix .. 'lanes:' .. queue
  local due = call('ZRANGEBYSCORE', key, '-inf', now(), 'LIMIT', 0, most)
  if #due == most then due = call('ZRANGEBYSCORE', key, '-inf', call('ZSCORE', key, due[most]), 'LIMIT', 0, SLICE) end
  if #due > 1 then
    local served = {}
    for i, time in ipairs(call('HMGET', prefix .. 'served:' .. queue, unpack(due))) do
      served[due[i]] = tonumber(time) or 0
    end
    table.sort(due, function(a, b) return served[a] < served[b] end)
  end
  return due
end

-- The lanes that are due take equal parts until `goal` jobs are leased.
local function lease_from_lanes(queue, goal)
  while count < goal and visits < SLICE do
    local before = visits
    local due = due_lanes(queue, goal - count + 16)
    for i, lane in ipairs(due) do
      if count < goal and (cores > 0 or not takes_a_core(lane)) then
        lease_from_lane(queue, lane, math.ceil((goal - count) / (#due - i + 1)))
        visits = visits + 1
      end
    end
    if visits == before then return end
  end
end

-- Limited and unlimited jobs get half each, or more if the others leave it. An odd one goes to each in turn.
local function lease_from_queue(queue, wanted)
  local goal = count + wanted
  if queue.has_lanes then lease_from_lanes(queue.name, count + math.floor((wanted + ARGV[4] % 2) / 2)) end
  lease(prefix .. 'ready:' .. queue.name, goal - count)
  if queue.has_lanes then lease_from_lanes(queue.name, goal) end
  queue.is_empty = count < goal
end

local function earliest(key, from)
  return tonumber(call('ZRANGEBYSCORE', key, from, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2] or NEVER)
end

local queues = {}
for i = 10, most > 0 and last_queue or 0, 2 do
  local name = ARGV[i]
  if call('SISMEMBER', prefix .. 'paused', name) == 0 then
    promote_due_jobs(name)
    local has_lanes = call('EXISTS', prefix .. 'lanes:' .. name) == 1
    queues[#queues + 1] = { name = name, share = tonumber(ARGV[i + 1]), has_lanes = has_lanes }
  end
end
for _, queue in ipairs(queues) do lease_from_queue(queue, queue.share) end
for _, queue in ipairs(queues) do
  if count < most and not queue.is_empty then lease_from_queue(queue, most - count) end
end
for _, queue in ipairs(count < most and queues or {}) do
  next_due = math.min(next_due, earliest(prefix .. 'delayed:' .. queue.name, '-inf'))
  if queue.has_lanes then
    local lanes_key = prefix .. 'lanes:' .. queue.name
    -- A lane that is still due waits for a core, unless this call ran out of visits.
    next_due = math.min(next_due, earliest(lanes_key, visits < SLICE and now() + 1 or '-inf'))
    parked = math.max(parked, call('EXISTS', lanes_key))
  end
end
for queue in pairs(refilled) do
  if call('EXISTS', prefix .. 'ready:' .. queue) == 1 then wake(queue) end
end
save_usage()
local jobs = #leased == 1 and leased[1] or table.concat(leased)
if count > 0 then call('HSET', prefix .. 'latest:' .. worker, 'call', ARGV[4], 'jobs', jobs) end
return { jobs, now(), next_due < NEVER and next_due or -1, parked, call('HLEN', held) + count }
