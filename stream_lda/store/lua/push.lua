-- Decides whom an article is pushed to, and remembers it.
--
-- Each reader has a bar. It rises a step with each article that clears it, and falls by so many
-- steps a day. So it settles where that many articles a day clear it, for any taste and any feed.
--
-- ARGV: an article, its story and time; `per_day`, the bar's step and its fall a second; the
-- seconds to keep a reader's pushes; '1' if the article has been offered to everyone before; the
-- key of its event if the pushes go to the stream; and as JSON three lists: one or more readers,
-- their scores, and the heights of those on the bar's scale.
-- Returns for each reader 1 to push, 0 not to or -1 if they are gone, and their bar in 10,000ths.
-- Returns nothing if the article may not be offered.
-- uses: readers offers
local DAY, STORY_SECONDS, MAX_PUSHES = 86400, 4 * 3600, '1000000'
local article, story, at = article_in(), ARGV[7], math.floor(ARGV[8])
local per_day, step, fall = tonumber(ARGV[9]), tonumber(ARGV[10]), tonumber(ARGV[11])
local seconds, repeated, event_key = ARGV[12], ARGV[13] == '1', ARGV[14]
if not article then return {} end
local new_line = '\n' .. article.hash .. ' ' .. story .. ' ' .. whole(at) .. ' '
local now_ms = math.floor(microseconds() / 1000)

-- After a first line with the bar in 10,000ths and its time, each line is a push: the article's
-- hash, its story, its time, and its entry in the stream, if any.
local function pushes_in(stored)
  local pushes = {}
  for line, its_story, time, entry in string.gmatch(stored, '(\n%d+ (%d+) (%S+) ?(%S*))') do
    table.insert(pushes, {line = line, story = its_story, at = tonumber(time), entry = entry})
  end
  return pushes
end

-- The cap is for a day in UTC, and for any 12 hours, since midnight there is evening elsewhere.
-- Later pushes count too, so it holds in whatever order articles come.
local function has_room(pushes)
  local recent, since = 0, math.min(at - at % DAY, at - DAY / 2 + 1)
  for _, push in ipairs(pushes) do
    if push.at >= since then recent = recent + 1 end
    if push.story == story and math.abs(push.at - at) < STORY_SECONDS then return false end
  end
  return recent < per_day
end

local function latest_first(one, other)
  return one.at > other.at
end

-- A push is kept while the cap needs it, and for a day while the stream has it. Then it leaves the
-- stream too, since `forget` could no longer find it there.
local function kept(pushes)
  table.sort(pushes, latest_first)
  local lines = {}
  for i, push in ipairs(pushes) do
    local streamed_ms = tonumber(string.match(push.entry, '%d+') or 0)
    if i <= per_day or streamed_ms > now_ms - DAY * 1000 then
      table.insert(lines, push.line)
    elseif streamed_ms > 0 then
      call('XDEL', PUSHES, push.entry)
    end
  end
  return table.concat(lines)
end

local pushed_before, at_text = '\n' .. article.hash .. ' ', ' ' .. whole(at)

-- `stored` is the value of the reader's `key`. Returns the verdict, and the bar.
local function decide(reader, score, height, key, stored)
  local bar, bar_at, lines = 0, 0, ''
  if stored then
    bar, bar_at, lines = string.match(stored, '^(%S+) (%S+)(.*)')
    bar = math.max(0, bar / 1e4 - fall * math.max(0, at - bar_at))
    if string.find(lines, pushed_before, 1, true) then return 1, bar end
  end
  if repeated or height <= bar then return 0, bar end
  local verdict = unread(article, reader)
  if verdict ~= 1 then return verdict, bar end

  local pushes = lines ~= '' and pushes_in(lines)
  if not pushes or has_room(pushes) then
    local entry = event_key == '' and '' or call('XADD', PUSHES, 'MAXLEN', '~', MAX_PUSHES, '*',
      'reader', reader, 'id', article.id, 'key', event_key .. ':' .. reader, 'score',
      string.format('%.3f', score))
    if pushes and #pushes >= per_day then
      table.insert(pushes, {line = new_line .. entry, at = at, entry = entry})
      lines = kept(pushes)
    else
      lines = new_line .. entry .. lines
    end
  else
    verdict = 0
  end
  bar = bar + step
  local since = at >= tonumber(bar_at) and at_text or ' ' .. bar_at
  call('SET', key, whole(math.floor(bar * 1e4)) .. since .. lines, 'EX', seconds)
  return verdict, bar
end

local readers, scores, heights = unpack(cjson.decode(ARGV[15]))
local keys, reply = {}, {}
for i, reader in ipairs(readers) do keys[i] = PUSHED .. reader end
for i, stored in ipairs(call('MGET', unpack(keys))) do
  local verdict, bar = decide(readers[i], scores[i], heights[i], keys[i], stored)
  reply[2 * i - 1], reply[2 * i] = verdict, math.floor(bar * 1e4)
end
if event_key ~= '' then -- no entry outlasts its reader's list of pushes
  call('XTRIM', PUSHES, 'MINID', whole(math.max(0, now_ms - seconds * 1000)))
end
return reply
