-- Counts one more entry of a process's log of pushes. ARGV: the key, and the seconds to keep it.
call('INCR', ARGV[1])
return call('EXPIRE', ARGV[1], ARGV[2])
