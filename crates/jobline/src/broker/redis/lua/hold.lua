-- Blocks a key, unless it is already blocked for longer.
-- ARGV[3..]: key, milliseconds.
write_despite_full_memory()
local usage = usage_of(ARGV[3])
usage.hold = math.max(usage.hold, now() + ARGV[4])
save_usage()
