-- Removes every trace of the reader ARGV[1]. Returns how many keys that took.
call('ZREM', PREFIX .. 'readers', ARGV[1])
return call('UNLINK', READER .. ARGV[1], READ .. ARGV[1])
