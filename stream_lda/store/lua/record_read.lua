-- Replaces a reader's profile, unless another process got there first.
-- ARGV: reader, the profile as it was read, the new one, article, its story, seconds to keep.
-- Returns 1 if done, 0 if the story had been read before, and -1 to try again.
local READERS, MAX_READS = PREFIX .. 'readers', 2000
local reader, seconds = ARGV[1], ARGV[6]
if call('ZSCORE', READ .. reader, ARGV[5]) then return 0 end
if (call('GET', READER .. reader) or '') ~= ARGV[2] then return -1 end

local now = microseconds()
call('ZADD', READERS, next_stamp(READERS, now), reader)
call('SET', READER .. reader, ARGV[3], 'EX', seconds)
call('ZADD', READ .. reader, now, ARGV[4], now, ARGV[5])
call('ZREMRANGEBYRANK', READ .. reader, 0, -MAX_READS - 1)
call('EXPIRE', READ .. reader, seconds)
local expired = call('ZRANGEBYSCORE', READERS, '-inf', whole(now - seconds * 1e6), 'LIMIT', 0, 100)
call_with('ZREM', READERS, expired)
return 1
