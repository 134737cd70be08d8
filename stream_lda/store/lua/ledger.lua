-- The ledger remembers which record each article comes from, and where it is indexed or held.
local LEDGER, RETRACTED = PREFIX .. 'ledger', PREFIX .. 'retracted'
local ARTICLES, RECENT, TAKEDOWNS = PREFIX .. 'articles', PREFIX .. 'recent', PREFIX .. 'takedowns'
local RECORD_KEYS = PREFIX .. 'record_keys' -- the digest of a Kafka key, to its article's id
local HOLDS, RELEASES = PREFIX .. 'holds', PREFIX .. 'holds:releases'
local HELD_BYTES, HOLD_OVERHEAD = PREFIX .. 'holds:bytes', 400

-- An entry has these fields. Numbers are kept as text, since Lua would round long ones.
--   live               whether the article can be seen
--   held               whether it waits in HOLDS. One that is neither has been retracted
--   restored           whether it is held by a refill, and so may have been seen before
--   announced          whether it has had its one chance of a `new` event
--   time               the highest Kafka timestamp among its records, or 0
--   retracted_at_time  whether one of its retractions had that timestamp
--   partition, offset  its latest Kafka record; nil if it has only come from files
--   epoch              that record's leader epoch, if known
--   key                the digest of its Kafka key, if that is not its id
--   digest             of its content; nil if it is retracted
--   topics             the topics that list it, as "3,17"
--   story              the id of the story that it joined, which it keeps for good; or nil
--
-- Layout 1 stores "live|held|restored|gone told|untold time partition offset digest topics". The
-- time may be followed by ".5" for retracted_at_time, "/epoch" and "#key", and the topics by
-- ";story". No record is "-1 -1", and no digest is "-". Only these three functions know that.
local function parse_entry(text)
  if not text then return nil end
  local state, told, time, mark, epoch, key, partition, offset, digest, topics, story =
    string.match(
      text, '^(%a+) (%a+) (%d+)([.5]*)/?(%d*)#?(%x*) (%S+) (%S+) (%S+) ([%d,]*);?(%x*)$')
  if partition == '-1' then partition, offset = nil, nil end
  return {live = state == 'live', held = state == 'held' or state == 'restored',
    restored = state == 'restored', announced = told == 'told', time = time,
    retracted_at_time = mark == '.5', partition = partition, offset = offset,
    epoch = epoch ~= '' and epoch or nil, key = key ~= '' and key or nil,
    digest = digest ~= '-' and digest or nil, topics = topics, story = story ~= '' and story or nil}
end

-- A truncated log uses an offset again, but under a later epoch.
local function format_place(entry)
  local epoch = entry.epoch and entry.epoch ~= '0' and '/' .. entry.epoch or ''
  return (entry.partition or '-1') .. ':' .. (entry.offset or '-1') .. epoch
end

local function format_entry(entry)
  return (entry.live and 'live ' or not entry.held and 'gone '
    or entry.restored and 'restored ' or 'held ')
    .. (entry.announced and 'told ' or 'untold ')
    .. entry.time .. (entry.retracted_at_time and '.5/' or '/') .. (entry.epoch or '')
    .. (entry.key and '#' .. entry.key .. ' ' or ' ')
    .. (entry.partition or '-1') .. ' ' .. (entry.offset or '-1') .. ' '
    .. (entry.digest or '-') .. ' ' .. entry.topics .. (entry.story and ';' .. entry.story or '')
end

local function remove_hold(id)
  local size = call('HSTRLEN', HOLDS, id)
  call('ZREM', RELEASES, id)
  if call('HDEL', HOLDS, id) == 1 then call('DECRBY', HELD_BYTES, whole(size + HOLD_OVERHEAD)) end
  if call('EXISTS', HOLDS) == 0 then call('DEL', HELD_BYTES) end
end

-- Delete articles, their index entries and holds. `entries` maps each id to its entry, if any.
-- Those that are `rewritten`, if that is given, stay in their stories.
local function remove_articles(ids, entries, rewritten)
  if #ids == 0 then return 0 end
  local keys, by_topic = {}, {}
  for i, id in ipairs(ids) do
    keys[i] = ARTICLE .. id
    for topic in string.gmatch(entries[id] and entries[id].topics or '', '%d+') do
      by_topic[topic] = by_topic[topic] or {}
      table.insert(by_topic[topic], id)
    end
  end
  local removed = call('UNLINK', unpack(keys))
  for topic, listed in pairs(by_topic) do
    call_with('ZREM', topic_index(topic), listed)
  end
  call_with('ZREM', RECENT, ids)
  call_with('ZREM', ARTICLES, ids)
  for _, id in ipairs(ids) do
    local entry = entries[id]
    if entry and entry.held then remove_hold(id) end
    if entry and entry.story and not (rewritten and rewritten[id]) then
      leave_story(id, entry.story)
    end
  end
  return removed
end

local function read_entries(ids)
  local entries = {}
  for i, text in ipairs(call_with('HMGET', LEDGER, ids)) do
    entries[ids[i]] = parse_entry(text)
  end
  return entries
end

-- A later article may have come under the same key, and then keeps it.
local function forget_key(id, entry)
  if entry and entry.key and call('HGET', RECORD_KEYS, entry.key) == id then
    call('HDEL', RECORD_KEYS, entry.key)
  end
end

local function forget_entries(ids, entries)
  for _, id in ipairs(ids) do forget_key(id, entries[id]) end
  call_with('HDEL', LEDGER, ids)
end

-- Gives up a hold. The article counts as retracted, so a later record can bring it back.
local function drop_hold(id)
  local entry = read_entries({id})[id]
  remove_hold(id)
  if entry and entry.held then
    entry.held, entry.digest = false, nil
    call('ZADD', RETRACTED, whole(microseconds()), id)
    call('HSET', LEDGER, id, format_entry(entry))
  end
end

