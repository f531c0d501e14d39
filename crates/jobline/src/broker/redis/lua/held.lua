-- ARGV[3..]: worker, most jobs. Returns the envelopes that it holds, in strings of one or more.
local jobs = { call('HGET', prefix .. 'latest:' .. ARGV[3], 'jobs') or '' }
local held = call('HRANDFIELD', prefix .. 'held:' .. ARGV[3], ARGV[4], 'WITHVALUES')
for i = 2, #held, 2 do jobs[#jobs + 1] = held[i] end
return jobs
