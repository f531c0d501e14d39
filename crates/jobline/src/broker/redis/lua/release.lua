-- Ends leases for a revoked worker.
-- ARGV[3..]: worker, then the acknowledgements (see acks.lua).
write_despite_full_memory()
acknowledge(prefix .. 'held:' .. ARGV[3], 4)
save_usage()
