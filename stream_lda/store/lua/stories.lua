-- Keeps each story's list of articles. Scorers choose the stories; see story_mirror.py.
local STORY, STORIES, RISING = PREFIX .. 'story:', PREFIX .. 'stories', PREFIX .. 'stories:rising'
local TOLD_STORIES = PREFIX .. 'stories:told' -- those that have had their `story_rising` event
local STORY_LOG = PREFIX .. 'stories:log' -- the ids of the articles that changed last
local MAX_STORIES = 2000

-- How many ids have been logged so far. A mirror that has read as many is current.
local function story_log_position()
  return tonumber(call('HGET', MODEL, 'story_log_position') or 0)
end

local function log_story_changes(ids)
  if #ids == 0 then return end
  call_with('RPUSH', STORY_LOG, ids)
  call('HINCRBY', MODEL, 'story_log_position', whole(#ids))
end

local function leave_story(id, story)
  call('ZREM', STORY .. story, id)
  local size = call('ZCARD', STORY .. story)
  if size < 2 then call('ZREM', STORIES, story) end
  if size == 0 and call('ZREM', RISING, story) == 1 then call('SREM', TOLD_STORIES, story) end
end

-- Lists the `records` that have terms under their stories, and logs those that a mirror needs.
-- An old article is not logged, so a rescore or a backfill leaves running stories in the mirrors.
local function join_stories(records, stored, recent_key, n_remembered)
  local rank = whole(-n_remembered)
  local oldest = tonumber(call('ZRANGE', recent_key, rank, rank, 'WITHSCORES')[2]) or -math.huge
  local logged, listed = {}, {}
  for _, record in ipairs(records) do
    local id, story, old = record.id, record.story, stored[record.id]
    if story and record.live and record.has_words then
      local key = STORY .. story
      call('ZADD', key, record.published_at, id)
      if call('ZCARD', key) > 1 then
        listed[#listed + 1], listed[#listed + 2] = record.published_at, story
      end
      if tonumber(record.published_at) >= oldest then logged[#logged + 1] = id end
    elseif story and old and old.live then
      logged[#logged + 1] = id
    end
  end
  if #listed > 0 then
    call('ZADD', STORIES, 'GT', unpack(listed))
    call('ZREMRANGEBYRANK', STORIES, '0', whole(-MAX_STORIES - 1))
  end
  log_story_changes(logged)
  if #logged > 0 then call('LTRIM', STORY_LOG, rank, '-1') end
end

-- `risen` has the time at which each story was first seen to rise in this call.
local function save_risings(risen, told)
  for story, time in pairs(risen) do
    if call('EXISTS', STORY .. story) == 1 then
      call('ZADD', RISING, 'NX', time, story)
      if told[story] then call('SADD', TOLD_STORIES, story) end
    end
  end
end

