-- Describes stories. ARGV: the seconds that count as recent, the most articles to list for each,
-- and either 'id' and a story's id or 'biggest' and how many.
-- Returns for each its id, size, recent size, first and last time, the time at which it rose or
-- '', and the ids of some articles, spread evenly from its first to its last.
-- uses: stories
local newest = call('ZRANGE', PREFIX .. 'recent', '-1', '-1', 'WITHSCORES')[2] or 0
local since = string.format('%.3f', newest - ARGV[1])

local chosen = {ARGV[4]}
if ARGV[3] == 'biggest' then
  local latest, order, recent = call('ZREVRANGE', STORIES, '0', '-1'), {}, {}
  local n_recent = call('ZCOUNT', STORIES, since, '+inf')
  for i, story in ipairs(latest) do
    order[i], recent[i] = i, i <= n_recent and call('ZCOUNT', STORY .. story, since, '+inf') or 0
  end
  table.sort(order, function(a, b)
    return recent[a] > recent[b] or recent[a] == recent[b] and a < b
  end)
  chosen = {}
  for i = 1, math.min(ARGV[4], #order) do chosen[i] = latest[order[i]] end
end

local stories = {}
for _, story in ipairs(chosen) do
  local key = STORY .. story
  local size = call('ZCARD', key)
  local n, ids, times = math.min(size, ARGV[2]), {}, {}
  for i = 1, n do
    local rank = whole(math.floor((i - 1) * (size - 1) / math.max(n - 1, 1)))
    ids[i], times[i] = unpack(call('ZRANGE', key, rank, rank, 'WITHSCORES'))
  end
  if size > 0 then
    stories[#stories + 1] = {story, size, call('ZCOUNT', key, since, '+inf'), times[1], times[n],
      call('ZSCORE', RISING, story) or '', ids}
  end
end
return stories
