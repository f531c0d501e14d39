-- Heads the scripts that use limits. The rules are those of ../../usage.rs. A script ends with save_usage().
local NEVER = 9e15
local BUCKETS = 64
local usages, lanes = {}, {}

local function usage_of(key)
  if not usages[key] then
    local stored = cjson.decode(call('HGET', prefix .. 'usage', key) or '{}')
    local log = {}
    for _, entry in ipairs(stored.log or {}) do
      if entry[1] > now() then log[#log + 1] = entry end
    end
    usages[key] = { running = stored.running or 0, hold = stored.hold or 0, log = log }
  end
  return usages[key]
end

local function save_usage()
  for key, usage in pairs(usages) do
    local ends = usage.running > 0 and NEVER or usage.hold
    for _, entry in ipairs(usage.log) do ends = math.max(ends, entry[1]) end
    if ends > now() then
      -- cjson would write an empty list as an object.
      if #usage.log == 0 then usage.log = nil end
      call('HSET', prefix .. 'usage', key, cjson.encode(usage))
      call('ZADD', prefix .. 'usage-ends', ends, key)
    elseif call('HDEL', prefix .. 'usage', key) == 1 then
      call('ZREM', prefix .. 'usage-ends', key)
    end
  end
end

local function limits_of(lane)
  lanes[lane] = lanes[lane] or cjson.decode(lane)
  return lanes[lane]
end

-- How many jobs may start. With none, also when to look again: NEVER if a running job must end first.
local function room(limit)
  local usage = usage_of(limit.key)
  if usage.hold > now() then return 0, usage.hold end
  local used, opens = usage.running, limit.release and now() + math.max(limit.release, 1) or NEVER
  if limit.per then
    used, opens = 0, NEVER
    for _, entry in ipairs(usage.log) do
      if entry[3] == limit.per then used, opens = used + entry[2], math.min(opens, entry[1]) end
    end
  end
  return math.max(limit.most - used, 0), opens
end

local function take(limit, jobs)
  local usage = usage_of(limit.key)
  if not limit.per then
    usage.running = usage.running + jobs
    return
  end
  local ends, width = now() + limit.per, math.max(math.floor(limit.per / BUCKETS), 1)
  for _, entry in ipairs(usage.log) do
    if entry[3] == limit.per and math.floor(entry[1] / width) == math.floor(ends / width) then
      entry[1], entry[2] = ends, entry[2] + jobs
      return
    end
  end
  table.insert(usage.log, { ends, jobs, limit.per })
end

local function wake_waiters(key)
  for _, waiter in ipairs(call('SMEMBERS', prefix .. 'waiters:' .. key)) do
    local queue, lane = string.match(waiter, '^([^:]*):(.*)$')
    if call('ZADD', prefix .. 'lanes:' .. queue, 'XX', 'CH', now(), lane) == 1 then wake(queue) end
  end
  call('DEL', prefix .. 'waiters:' .. key)
end

-- Ends one job. `leased_at` is 0 unless the job did not run.
local function give_back(limit, leased_at)
  local usage = usage_of(limit.key)
  if not limit.per then
    usage.running = math.max(usage.running - 1, 0)
    wake_waiters(limit.key)
    return
  end
  for i, entry in ipairs(usage.log) do
    if entry[3] == limit.per and entry[1] <= leased_at + limit.per then
      entry[2] = entry[2] - 1
      if entry[2] == 0 then table.remove(usage.log, i) end
      return
    end
  end
end
