-- What was written to sorted sets of stamps. ARGV: the most members to return of each, then pairs
-- of a key and the stamp after which to look.
-- Returns for each the set's size, the stamp to ask with next, and the members.
local changes = {}
for i = 2, #ARGV, 2 do
  local key = ARGV[i]
  local members = call('ZRANGEBYSCORE', key, '(' .. ARGV[i + 1], '+inf', 'LIMIT', 0, ARGV[1])
  local last = members[1] and call('ZSCORE', key, members[#members])
    or call('ZRANGE', key, -1, -1, 'WITHSCORES')[2] or 0
  table.insert(changes, {call('ZCARD', key), whole(tonumber(last)), members})
end
return changes
