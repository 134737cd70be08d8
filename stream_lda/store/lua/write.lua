-- Carries out what publish.lua has decided, and keeps the prefix within its limits.
local MAX_RECENT, MAX_PRUNED = 50000, 256

local function add_pair(list, first, second)
  local size = #list
  list[size + 1], list[size + 2] = first, second
end

local function add_capped(key, members, last_dropped_rank)
  if #members == 0 then return end
  call_with('ZADD', key, members)
  call('ZREMRANGEBYRANK', key, '0', last_dropped_rank)
end

-- Removes what the ledger's `stored` entries describe, where `records` replace them.
local function remove_outdated(records, stored)
  local outdated, revived, rewritten = {}, {}, {}
  for _, record in ipairs(records) do
    local old = stored[record.id]
    if (old and (old.live or old.held)) or not record.live then
      table.insert(outdated, record.id)
      rewritten[record.id] = record.has_words and record.live
    end
    if old and not old.live then table.insert(revived, record.id) end
  end
  remove_articles(outdated, stored, rewritten)
  call_with('ZREM', RETRACTED, revived)
end

-- Writes the hashes, index entries and holds of `records`, one for each id. `rows` holds the
-- rest of their content. Returns their ledger entries, as arguments for HSET.
local function write_articles(records, rows, request, limits, now)
  local written, retracted, recent, by_topic, ledger = {}, {}, {}, {}, {}
  local stamp, keep_seconds = next_stamp(ARTICLES, now), whole(limits.keep_seconds)
  for i, record in ipairs(records) do
    local id, row = record.id, record.row
    if record.live then
      local key, extra = ARTICLE .. id, rows.fields[row] or {}
      if record.signature then add_pair(extra, 'fingerprint', record.signature) end
      if record.has_words then add_pair(extra, 'story', record.story) end
      if record.duplicate_of then add_pair(extra, 'duplicate_of', record.duplicate_of) end
      call('HSET', key, 'vector', record.vector,
        'top', record.has_words and rows.top[row] or '[]', 'model_id', request.model_id,
        'model_version', request.version, 'words', rows.words[row], 'coverage', rows.coverage[row],
        'published_at', record.published_at, 'title', rows.title[row],
        'packed_terms', rows.terms[row], 'keywords', rows.keywords[row], unpack(extra))
      call('EXPIRE', key, keep_seconds)
      add_pair(written, whole(stamp + i), id)
      if record.has_words then add_pair(recent, record.published_at, id) end
      for topic in string.gmatch(record.topics, '%d+') do
        by_topic[topic] = by_topic[topic] or {}
        add_pair(by_topic[topic], record.published_at, id)
      end
    elseif record.held then
      call('HSET', HOLDS, id, record.hold)
      call('INCRBY', HELD_BYTES, whole(#record.hold + HOLD_OVERHEAD))
      call('ZADD', RELEASES, string.format('%.17g', record.held_until), id)
    else
      add_pair(retracted, whole(stamp + i), id)
    end
    add_pair(ledger, id, format_entry(record))
  end

  local topic_cap = whole(-limits.max_topic_articles - 1)
  for topic, members in pairs(by_topic) do
    add_capped(topic_index(topic), members, topic_cap)
  end
  add_capped(RECENT, recent, whole(-MAX_RECENT - 1))
  call_with('ZADD', ARTICLES, written)
  call_with('ZADD', RETRACTED, retracted)
  return ledger
end

-- Notes the Kafka keys that articles came under. `claims` has keys and ids, in the order read.
local function save_keys(claims, records, stored, by_id)
  for _, record in ipairs(records) do
    local old = stored[record.id]
    if old and old.key ~= record.key then forget_key(record.id, old) end
  end
  local kept = {}
  for i = 1, #claims, 2 do
    if by_id[claims[i + 1]].key == claims[i] then add_pair(kept, claims[i], claims[i + 1]) end
  end
  call_with('HSET', RECORD_KEYS, kept)
end

-- While the holds take too much room, gives up the one that would end last. Returns their ids.
local function prune_holds(limits)
  local dropped = {}
  while tonumber(call('GET', HELD_BYTES) or 0) > limits.max_held_bytes do
    local id = call('ZRANGE', RELEASES, '-1', '-1')[1]
    if not id then break end
    drop_hold(id)
    table.insert(dropped, id)
  end
  return dropped
end

-- Forgets up to `number` of the ids that were added to a sorted set of stamps first.
local function remove_oldest(key, number)
  if number <= 0 then return end
  local ids = call('ZRANGE', key, 0, math.min(number, MAX_PRUNED) - 1)
  local entries = read_entries(ids)
  if key == RETRACTED then call_with('ZREM', key, ids) else remove_articles(ids, entries) end
  forget_entries(ids, entries)
end

-- Removes some of what has expired or is over a limit. Later calls remove the rest.
local function prune(limits, now, any_retracted, any_events)
  local expired = call('ZCOUNT', ARTICLES, '-inf', whole(now - limits.keep_seconds * 1e6))
  remove_oldest(ARTICLES, math.max(expired, call('ZCARD', ARTICLES) - limits.max_articles))
  if any_retracted then remove_oldest(RETRACTED, call('ZCARD', RETRACTED) - limits.max_articles) end
  if any_events then call('XTRIM', EVENTS, 'MAXLEN', whole(limits.max_events)) end
end

