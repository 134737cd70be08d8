-- What a mirror of the stories lacks. ARGV: its position in the log, the most ids to read from
-- there, and the ids of more articles to report on.
-- Returns the position reached, the log's own, and each article's id, story, time and terms.
-- An article that is in no story has only its id.
-- uses: stories
local position, last, ids = tonumber(ARGV[1]), story_log_position(), {unpack(ARGV, 3)}
local first = last - call('LLEN', STORY_LOG)
if position < first or position > last then position = first end -- far behind, or Redis went back
local start = position - first
for _, id in ipairs(call('LRANGE', STORY_LOG, whole(start), whole(start + ARGV[2] - 1))) do
  ids[#ids + 1], position = id, position + 1
end

local articles = {}
for i, id in ipairs(ids) do
  local stored = call('HMGET', ARTICLE .. id, 'story', 'published_at', 'packed_terms')
  articles[i] = stored[1] and stored[3] and {id, unpack(stored)} or {id}
end
return {position, last, articles}
