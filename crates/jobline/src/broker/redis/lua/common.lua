-- Heads every script. ARGV[1] is the key prefix and ARGV[2] is how far a test has moved the clock.
--
-- queues, paused   sets of queue names
-- ready:Q          list of envelopes that may start
-- delayed:Q        sorted set of envelopes, by when they are due
-- lanes:Q          sorted set of lanes, by when each may next start a job
-- served:Q         hash: lane -> when it last started a job
-- lane:Q:LANE      list of due envelopes that have these limits
-- parked           hash: queue -> jobs in its lanes
-- usage            hash: limit key -> JSON; usage-ends sorts those keys by when they can be forgotten
-- waiters:KEY      set of "Q:LANE" that wait for a running job of this key to end
-- workers          hash: worker -> description; leases sorts them by deadline, which is -1 once revoked
-- held:WORKER      hash: ticket -> envelope
-- latest:WORKER    hash: a call's number and the envelopes that it leased, end to end (see acks.lua)
-- news:Q           stream that idle workers block on; only the time of its last entry matters
-- call:SENDER      the number of a sender's or a worker's last call
local prefix, call = ARGV[1], redis.call
local SLICE = 1000

local time
local function now()
  if not time then
    local clock = call('TIME')
    time = clock[1] * 1000 + math.floor(clock[2] / 1000) + ARGV[2]
  end
  return time
end

-- At maxmemory, Redis refuses only a script's first write. Scripts that drain the queue begin with one it allows.
local function write_despite_full_memory()
  call('DEL', prefix .. 'nothing')
end

-- Whether this call is newer than the sender's last.
local function is_new_call(sender, number)
  local key = prefix .. 'call:' .. sender
  local last = call('SET', key, number, 'EX', '3600', 'GET')
  if not last or tonumber(number) > tonumber(last) then return true end
  call('SET', key, last, 'KEEPTTL')
  return false
end

local function queue_and_lane(envelope)
  local queue, lane = struct.unpack('>Bc0Hc0', envelope, 25)
  return queue, lane
end

local function wake(queue)
  call('XADD', prefix .. 'news:' .. queue, 'MAXLEN', '1', '*', '', '')
  call('PUBLISH', prefix .. 'wake', queue)
end

local function remove_lane(queue, lane)
  call('ZREM', prefix .. 'lanes:' .. queue, lane)
  call('HDEL', prefix .. 'served:' .. queue, lane)
end

-- The queues whose ready lists have been empty, in a script that may empty them again and so wakes workers itself.
local refilled

-- Adds jobs[first..last], which share a queue and a lane. A delay of -1 puts them at the front.
-- Workers sleep only once they have found nothing to start, so only a line's first job need wake them.
local function place(jobs, first, last, delay)
  local queue, lane = queue_and_lane(jobs[first])
  local push, count, is_news = delay < 0 and 'LPUSH' or 'RPUSH', last - first + 1, false
  if delay > 0 then
    local key, due = prefix .. 'delayed:' .. queue, now() + delay
    is_news = call('ZCOUNT', key, '-inf', due) == 0
    for i = first, last do call('ZADD', key, due, jobs[i]) end
  elseif lane == '' then
    is_news = call(push, prefix .. 'ready:' .. queue, unpack(jobs, first, last)) == count
  else
    call(push, prefix .. 'lane:' .. queue .. ':' .. lane, unpack(jobs, first, last))
    call('HINCRBY', prefix .. 'parked', queue, count)
    is_news = call('ZADD', prefix .. 'lanes:' .. queue, 'NX', now(), lane) == 1
    if is_news then call('HSET', prefix .. 'served:' .. queue, lane, now()) end
  end
  if is_news then
    call('SADD', prefix .. 'queues', queue)
    if refilled and delay <= 0 and lane == '' then refilled[queue] = true else wake(queue) end
  end
end
