-- Applies a batch of records: vectors, indexes, events, and last the ledger and the progress.
-- ARGV: limits, the call, the columns (all JSON); then vectors, signatures and bands (binary).
-- uses: ledger duplicates
local limits, request, rows = cjson.decode(ARGV[1]), cjson.decode(ARGV[2]), cjson.decode(ARGV[3])
local ids = rows.id or {}
local MAX_RECENT, MAX_PRUNED = 50000, 256

-- 1. Refuse the call as a whole, if it must be.

local model = call('HMGET', MODEL, 'format', 'model_id', 'version')
if (model[1] and model[1] ~= FORMAT) or (model[2] and model[2] ~= request.model_id) then
  return {'foreign', model[1] or FORMAT, model[2] or ''}
end
local takedowns = call('SCARD', TAKEDOWNS)
if takedowns ~= request.takedowns then return {'takedowns'} end

local progress, announced = {}, {}
for _, span in ipairs(request.spans) do
  local partition, start, stop = span[1], span[2], span[3]
  local stored = tonumber(call('HGET', request.progress, partition) or 0)
  if stored < start then return {'behind', partition} end
  announced[partition] = math.max(stored, span[4])
  if tonumber(stop) > stored then
    table.insert(progress, partition)
    table.insert(progress, stop)
  end
end
call('XLEN', EVENTS) -- fails now, not midway, if the key is something else

-- 2. Decide what each record changes, writing nothing.

local now = microseconds()
local stored = read_entries(ids)
local taken_down = takedowns > 0 and call_with('SMISMEMBER', TAKEDOWNS, ids) or {}
local pending, changed, events = {}, {}, {}
local count = {written = 0, retracted = 0, skipped = 0, new = 0, duplicates = 0}
local finder = ARGV[5] and duplicate_finder(#ids, ARGV[5], ARGV[6], pending, limits)

-- A scorer may be a snapshot behind, and must not refill the index of a replaced topic.
local replaced = {}
if model[3] and model[3] ~= request.version then
  for k, since in ipairs(cjson.decode(call('HGET', MODEL, 'since_versions') or '[]')) do
    if since > tonumber(request.version) then replaced[whole(k - 1)] = true end
  end
end

local function same_text(old, entry)
  return old and old.live and string.sub(old.digest, 1, 16) == string.sub(entry.digest, 1, 16)
end

-- Whether a record supersedes the one in the ledger. Within a partition the offset decides, and
-- between partitions the timestamp. The ledger keeps the highest timestamp so far, so entries
-- only ever rise and no replay can undo one.
local function supersedes(entry, old, id)
  if not old then return true end
  if entry.partition == '-1' then -- from a file, which cannot show that it is later
    return old.live and (old.partition == '-1' or (entry.live and same_text(old, entry)))
  end
  if old.partition == '-1' then return old.live or not request.rescore end
  local time, old_time = tonumber(entry.time), tonumber(old.time)
  if time > old_time then return true end
  if entry.partition ~= old.partition then
    return time == old_time and tonumber(entry.partition) > tonumber(old.partition)
  end
  if entry.offset ~= old.offset then return tonumber(entry.offset) > tonumber(old.offset) end
  -- The same record again. It may have been rescored before any scorer came to it.
  return old.live and entry.live
    and (request.rescore or (not old.told and entry.known) or call('EXISTS', ARTICLE .. id) == 0)
end

local function listed_topics(row)
  local topics, left = '', rows.listed[row]
  for topic in string.gmatch(rows.top[row], '(%d+),') do
    if not replaced[topic] then topics = topics == '' and topic or topics .. ',' .. topic end
    left = left - 1
    if left == 0 then break end
  end
  return topics
end

local function add_event(kind, id, entry)
  local row, key = entry.row, kind .. ':' .. id
  if kind ~= 'new' then key = kind .. ':' .. entry.partition .. ':' .. entry.offset .. ':' .. id end
  if kind == 'delete' then
    table.insert(events, {'type', kind, 'id', id, 'key', key,
      'model_id', request.model_id, 'model_version', request.version})
  else
    table.insert(events, {'type', kind, 'id', id, 'key', key, 'top', rows.top[row],
      'coverage', rows.coverage[row], 'published_at', entry.published_at,
      'model_id', request.model_id, 'model_version', request.version,
      entry.duplicate_of and 'duplicate_of', entry.duplicate_of})
  end
end

local function decide_article(id, entry, old)
  local row = entry.row
  entry.published_at = rows.published_at[row]
  if old and not rows.dated[row] then
    entry.published_at = call('HGET', ARTICLE .. id, 'published_at') or entry.published_at
  end
  if not entry.known then return end
  entry.topics = listed_topics(row)
  entry.signature = finder and finder.signature(row)
  if same_text(old, entry) and old.told and not pending[id] then -- the verdict stands
    entry.duplicate_of = call('HGET', ARTICLE .. id, 'duplicate_of') or nil
  elseif entry.signature then
    entry.duplicate_of = finder.original(id, entry)
  end
  if entry.duplicate_of then count.duplicates = count.duplicates + 1 end

  local replay = tonumber(entry.offset) < (announced[entry.partition] or 0)
  if entry.told then
    if old.digest ~= entry.digest and not replay then add_event('update', id, entry) end
  elseif not request.rescore then
    entry.told = true
    if not replay and now / 1e6 - entry.published_at <= limits.new_seconds then
      add_event(entry.duplicate_of and 'update' or 'new', id, entry)
      if not entry.duplicate_of then count.new = count.new + 1 end
    end
  end
end

for row, id in ipairs(ids) do
  local old = pending[id] or stored[id]
  local entry = {row = row, live = not rows.retracted[row], known = rows.words[row] ~= '0',
    told = old and old.told, time = rows.time[row], partition = rows.partition[row],
    offset = rows.offset[row], digest = rows.digest[row], topics = ''}
  if not entry.live then -- a retraction follows its article, even within one millisecond
    entry.time, entry.digest = entry.time .. '.5', '-'
  end
  if taken_down[row] == 1 or not supersedes(entry, old, id) then
    count.skipped = count.skipped + 1
  else
    if old and entry.partition == '-1' then
      entry.partition, entry.offset = old.partition, old.offset
    end
    if old and tonumber(old.time) > tonumber(entry.time) then entry.time = old.time end
    if entry.live then
      decide_article(id, entry, old)
      count.written = count.written + 1
    else
      if old and old.live then add_event('delete', id, entry) end
      count.retracted = count.retracted + 1
    end
    if not pending[id] then changed[#changed + 1] = id end
    pending[id] = entry
  end
end

-- 3. Write. The first write needs memory, so a full Redis refuses the call here.

call('HSETNX', MODEL, 'model_id', request.model_id)
if not model[1] then call('HSET', MODEL, 'format', FORMAT) end

local outdated, revived = {}, {}
for _, id in ipairs(changed) do
  local old = stored[id]
  if (old and old.live) or not pending[id].live then table.insert(outdated, id) end
  if old and not old.live then table.insert(revived, id) end
end
remove_articles(outdated, stored)
call_with('ZREM', RETRACTED, revived)

local function add_member(members, score, id)
  local size = #members
  members[size + 1], members[size + 2] = score, id
end

local written, retracted, recent, by_topic, ledger = {}, {}, {}, {}, {}
local stamp, keep_seconds = next_stamp(ARTICLES, now), whole(limits.keep_seconds)
local vectors, NO_FIELDS = ARGV[4], {}
for i, id in ipairs(changed) do
  local entry = pending[id]
  if entry.live then
    local row, key, width = entry.row, ARTICLE .. id, #vectors / #ids
    local extra = rows.fields[row] or (entry.signature or entry.duplicate_of) and {} or NO_FIELDS
    if entry.signature then add_member(extra, 'fingerprint', entry.signature) end
    if entry.duplicate_of then add_member(extra, 'duplicate_of', entry.duplicate_of) end
    call('HSET', key, 'vector', string.sub(vectors, (row - 1) * width + 1, row * width),
      'top', entry.known and rows.top[row] or '[]', 'model_id', request.model_id,
      'model_version', request.version, 'words', rows.words[row], 'coverage', rows.coverage[row],
      'published_at', entry.published_at, 'title', rows.title[row], unpack(extra))
    call('EXPIRE', key, keep_seconds)
    add_member(written, stamp + i, id)
    if entry.known then add_member(recent, entry.published_at, id) end
    for topic in string.gmatch(entry.topics, '%d+') do
      by_topic[topic] = by_topic[topic] or {}
      add_member(by_topic[topic], entry.published_at, id)
    end
  else
    add_member(retracted, stamp + i, id)
  end
  add_member(ledger, id, format_entry(entry))
end

local function add_capped(key, members, cap)
  if #members == 0 then return end
  call_with('ZADD', key, members)
  call('ZREMRANGEBYRANK', key, 0, cap)
end

local topic_cap = whole(-limits.max_topic_articles - 1)
for topic, members in pairs(by_topic) do
  add_capped(topic_index(topic), members, topic_cap)
end
add_capped(RECENT, recent, -MAX_RECENT - 1)
call_with('ZADD', ARTICLES, written)
call_with('ZADD', RETRACTED, retracted)
if finder then finder.save() end
announce(events)
call_with('HSET', LEDGER, ledger)
call_with('HSET', request.progress, progress)

-- 4. Keep within the limits, a little at a time.

local function oldest(key, number)
  return number > 0 and call('ZRANGE', key, 0, math.min(number, MAX_PRUNED) - 1) or {}
end

local expired = call('ZCOUNT', ARTICLES, '-inf', whole(now - limits.keep_seconds * 1e6))
local spare = oldest(ARTICLES, math.max(expired, call('ZCARD', ARTICLES) - limits.max_articles))
remove_articles(spare, read_entries(spare))
call_with('HDEL', LEDGER, spare)
if #retracted > 0 then
  spare = oldest(RETRACTED, call('ZCARD', RETRACTED) - limits.max_articles)
  call_with('ZREM', RETRACTED, spare)
  call_with('HDEL', LEDGER, spare)
end
if #events > 0 then call('XTRIM', EVENTS, 'MAXLEN', whole(limits.max_events)) end

return {'ok', count.written, count.retracted, count.skipped, count.new, count.duplicates}
