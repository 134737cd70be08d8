-- Decides whom an article is pushed to, and remembers it.
--
-- Each reader has a bar. It rises a step with each article that clears it, and falls by `per_day`
-- steps a day. So it settles where `per_day` articles a day clear it, for any taste and any feed.
--
-- ARGV: an article, its story and time; `per_day`, the bar's step and its fall a second; the
-- seconds to keep a reader's pushes; '1' if the article has been offered to everyone before; the
-- key of its event if the pushes go to the stream; and a JSON list of readers, each with their
-- score and its height on the bar's scale.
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

local function decide(reader, score, height)
  local stored = call('GET', PUSHED .. reader) or '0 0'
  local bar, bar_at, lines = string.match(stored, '^(%S+) (%S+)(.*)')
  bar = math.max(0, bar / 1e4 - fall * math.max(0, at - bar_at))
  if string.find(lines, '\n' .. article.hash .. ' ', 1, true) then return 1, bar end
  if repeated or height <= bar then return 0, bar end
  local verdict = unread(article, reader)
  if verdict ~= 1 then return verdict, bar end

  local pushes = pushes_in(lines)
  if has_room(pushes) then
    local entry = event_key == '' and '' or call('XADD', PUSHES, 'MAXLEN', '~', MAX_PUSHES, '*',
      'reader', reader, 'id', article.id, 'key', event_key .. ':' .. reader, 'score',
      string.format('%.3f', score))
    table.insert(pushes, {line = new_line .. entry, at = at, entry = entry})
    lines = kept(pushes)
  else
    verdict = 0
  end
  bar = bar + step
  local head = whole(math.floor(bar * 1e4)) .. ' ' .. whole(math.max(at, tonumber(bar_at)))
  call('SET', PUSHED .. reader, head .. lines, 'EX', seconds)
  return verdict, bar
end

local reply = {}
for _, candidate in ipairs(cjson.decode(ARGV[15])) do
  local verdict, bar = decide(candidate[1], candidate[2], candidate[3])
  reply[#reply + 1] = verdict
  reply[#reply + 1] = math.floor(bar * 1e4)
end
if event_key ~= '' then -- no entry outlasts its reader's list of pushes
  call('XTRIM', PUSHES, 'MINID', whole(math.max(0, now_ms - seconds * 1000)))
end
return reply
