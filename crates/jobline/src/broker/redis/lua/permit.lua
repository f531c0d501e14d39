-- Takes one start from a rate limit.
-- ARGV[3]: the limit, as JSON. Returns the milliseconds to wait (0 if granted), and 1 if the key is on hold.
local limit = cjson.decode(ARGV[3])
local hold = usage_of(limit.key).hold
if hold > now() then return { hold - now(), 1 } end
if limit.per then
  local jobs, opens = room(limit)
  if jobs == 0 then return { opens - now(), 0 } end
  write_despite_full_memory()
  take(limit, 1)
  save_usage()
end
return { 0, 0 }
