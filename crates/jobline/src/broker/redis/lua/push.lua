-- Adds jobs, unless this call was already made.
-- ARGV[3..]: sender, call number, then runs of: delay, count, that many envelopes of one queue and lane.
if not is_new_call(ARGV[3], ARGV[4]) then return 0 end
local at = 5
while at < #ARGV do
  local last = at + 1 + ARGV[at + 1]
  place(ARGV, at + 2, last, tonumber(ARGV[at]))
  at = last + 1
end
return 1
