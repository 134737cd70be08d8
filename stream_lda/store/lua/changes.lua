-- What was written to a sorted set of stamps after a given one. ARGV: key, stamp, most members.
-- Returns the set's size, the stamp to ask with next, and the members.
local key, after = ARGV[1], ARGV[2]
local members = call('ZRANGEBYSCORE', key, '(' .. after, '+inf', 'LIMIT', 0, ARGV[3])
local last = members[1] and call('ZSCORE', key, members[#members])
  or call('ZRANGE', key, -1, -1, 'WITHSCORES')[2] or 0
return {call('ZCARD', key), whole(tonumber(last)), members}
