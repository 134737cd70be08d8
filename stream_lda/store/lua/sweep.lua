-- Looks for articles that Redis has evicted, among those written after a stamp, and takes them out
-- of the indexes. Their ledger entries stay, so that a refill does not announce them again.
-- ARGV: the stamp, how many to look at, and the seconds that an article is kept.
-- Returns the stamp to go on from, or '0' at the end, and how many were evicted.
-- uses: stories ledger
local EVICTED, EXPIRY_SLACK = PREFIX .. 'evicted', 60
local now, keep = microseconds(), tonumber(ARGV[3])
local listed =
  call('ZRANGEBYSCORE', ARTICLES, '(' .. ARGV[1], '+inf', 'WITHSCORES', 'LIMIT', 0, ARGV[2])

local missing, ages = {}, {}
for i = 1, #listed, 2 do
  local age, left = (now - listed[i + 1]) / 1e6, call('TTL', ARTICLE .. listed[i])
  if left == -2 then
    table.insert(missing, listed[i])
    table.insert(ages, age)
  elseif left > 0 then
    keep = math.min(keep, age + left) -- the setting may have been lower when these were written
  end
end

local evicted, members = 0, {}
for i, id in ipairs(missing) do
  if ages[i] < keep - EXPIRY_SLACK then evicted = evicted + 1 end
  table.insert(members, whole(now))
  table.insert(members, id)
end
remove_articles(missing, read_entries(missing)) -- first, so that a full server allows the rest
call_with('ZADD', EVICTED, members)
if evicted > 0 then call('HSET', MODEL, 'evicted_at', whole(now)) end

-- Nothing else would ever remove the entry of an article that no refill has brought back.
local overdue = call('ZRANGEBYSCORE', EVICTED, '-inf', whole(now - ARGV[3] * 1e6), 'LIMIT', 0, 256)
local abandoned = {}
for _, id in ipairs(overdue) do
  local entry = read_entries({id})[id]
  if entry and entry.live and not call('ZSCORE', ARTICLES, id) then table.insert(abandoned, id) end
end
forget_entries(abandoned, read_entries(abandoned))
call_with('ZREM', EVICTED, overdue)

return {#listed == 2 * ARGV[2] and whole(tonumber(listed[#listed])) or '0', evicted}
