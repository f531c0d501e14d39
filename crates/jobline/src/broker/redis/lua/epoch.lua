-- Returns a value that changes when the data is wiped, or another server process takes over.
-- ARGV[3]: a new random value.
write_despite_full_memory()
call('SET', prefix .. 'epoch', ARGV[3], 'NX')
return call('GET', prefix .. 'epoch') .. ':' .. string.match(call('INFO', 'server'), 'run_id:(%w+)')
