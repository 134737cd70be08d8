-- Applies a batch of records: vectors, indexes, holds, stories, events, and last the ledger and
-- progress.
-- ARGV: limits, the call, the columns (all JSON); signatures and bands (binary, or empty); the
-- vectors, end to end; and, if any row may be held, each row's hold (binary, or empty).
-- uses: stories ledger duplicates write rules
local rows, NONE = cjson.decode(ARGV[3]), {}
local ids = rows.id or NONE
local n = #ids

-- 1. Refuse the call as a whole, if it must be.

local model = call('HMGET', MODEL, 'format', 'model_id', 'version')
if (model[1] and model[1] ~= FORMAT) or (model[2] and model[2] ~= request.model_id) then
  return {'foreign', model[1] or FORMAT, model[2] or ''}
end
local takedowns = call('SCARD', TAKEDOWNS)
if takedowns ~= request.takedowns then return {'takedowns'} end

local progress, applied_before = {}, {}
for _, span in ipairs(request.spans) do
  local partition, start, stop = unpack(span)
  local stored = tonumber(call('HGET', request.progress, partition) or 0)
  if stored < start then return {'behind', partition} end
  applied_before[partition] = stored
  if tonumber(stop) > stored then add_pair(progress, partition, stop) end
end
if rescore then
  local stored = call('HGETALL', request.progress)
  for i = 1, #stored, 2 do applied_before[stored[i]] = tonumber(stored[i + 1]) end
end
local log_position = story_log_position()
if request.story_log_position and request.story_log_position ~= log_position then
  return {'stories'} -- another scorer may have founded a story that these articles belong to
end
call('XLEN', EVENTS) -- fails now, not midway, if the key is something else

-- 2. Apply the rules to each record, writing nothing.

-- These columns are sent only if a row needs them.
local keys, embargoes, handled = rows.key or NONE, rows.embargo or NONE, rows.handled or NONE
local stories, rising = request.stories or NONE, request.rising or NONE
local news_times, muted, epochs = rows.news_at or NONE, rows.muted or NONE, rows.epoch or NONE

-- A tombstone is for the last article that came under its key.
if rows.key then
  local owners = {}
  for row, key in ipairs(keys) do
    if key and rows.retracted[row] then
      ids[row], keys[row] = owners[key] or call('HGET', RECORD_KEYS, key) or ids[row], false
    elseif key then
      owners[key] = ids[row]
    end
  end
end

local stored = read_entries(ids)
local taken_down = takedowns > 0 and call_with('SMISMEMBER', TAKEDOWNS, ids) or NONE
local pending, changed = {}, {} -- each id's last applied record, and those ids in order
local events, claimed_keys, fates = {}, {}, {}
local written, retracted, held, duplicates = 0, 0, 0, 0
local finder = ARGV[4] ~= '' and duplicate_finder(n, ARGV[4], ARGV[5], pending, limits)
local with_holds = #ARGV > 6
-- Holds that are not embargoes may take half of the room, so that they crowd out none that is.
local room = with_holds and limits.max_held_bytes / 2 - (call('GET', HELD_BYTES) or 0)

-- A scorer may be a snapshot behind, and must not refill the index of a replaced topic.
local replaced = {}
if model[3] and model[3] ~= request.version then
  for k, since in ipairs(cjson.decode(call('HGET', MODEL, 'since_versions') or '[]')) do
    if since > tonumber(request.version) then replaced[whole(k - 1)] = true end
  end
end

local function read_record(row)
  local live, width = not rows.retracted[row], #ARGV[6] / n
  local vector = sub(ARGV[6], (row - 1) * width + 1, row * width)
  local record = {id = ids[row], row = row, live = live, announce = not muted[row],
    has_words = live and rows.words[row] ~= '0', epoch = epochs[row] or nil,
    time = rows.time and rows.time[row] or '0', vector = vector,
    partition = rows.partition and rows.partition[row], offset = rows.offset and rows.offset[row],
    digest = live and rows.digest[row] or nil, published_at = rows.published_at[row],
    news_at = news_times[row] or rows.published_at[row], topics = ''}
  if not live then record.retracted_at_time = true end
  if keys[row] then record.key = keys[row] end
  if embargoes[row] then record.embargo = embargoes[row] end
  if with_holds and ARGV[6 + row] ~= '' then record.hold = ARGV[6 + row] end
  return record
end

local function sent_at(record)
  return record.time == '0' and request.now or math.min(record.time / 1000, request.now)
end

-- An edit that lifts an embargo is its release. Returns whether the article had been seen by then.
local function end_hold(record, old)
  local ends_at = old.held_until or tonumber(call('ZSCORE', RELEASES, record.id)) or 0
  if not record.embargo then
    record.news_at = math.min(ends_at, record.sent_at)
    if ends_at > record.sent_at and record.sent_at > tonumber(record.published_at) then
      record.published_at = string.format('%.3f', record.sent_at)
    end
  end
  return old.restored and ends_at <= record.sent_at
end

-- Keeps what the record cannot know or may not lower.
local function inherit(record, old)
  record.announced, record.key, record.story = old.announced, record.key or old.key, old.story
  if not record.partition then
    record.partition, record.offset, record.epoch = old.partition, old.offset, old.epoch
  end
  if compare_times(record, old) < 0 then
    if record.time ~= '0' and record.partition ~= old.partition then -- `old` is ahead of the clock
      record.time = whole(old.time + 1)
    else
      record.time, record.retracted_at_time = old.time, old.retracted_at_time
    end
  end
  if record.live and not rows.dated[record.row] then
    record.published_at = call('HGET', ARTICLE .. record.id, 'published_at') or record.published_at
  end
end

local function listed_topics(row)
  if not next(replaced) then return rows.topics[row] end
  local topics = {}
  for topic in string.gmatch(rows.topics[row], '%d+') do
    if not replaced[topic] then table.insert(topics, topic) end
  end
  return table.concat(topics, ',')
end

-- Once an article is announced, its original stays the same for as long as its text does.
local function find_original(record, old)
  if same_text(record, old) and old.announced and not pending[record.id] then
    return call('HGET', ARTICLE .. record.id, 'duplicate_of') or nil
  end
  return record.signature and finder.original(record)
end

local function event_of(kind, record)
  local id, row = record.id, record.row
  local key = kind == 'new' and 'new:' .. id or kind .. ':' .. format_place(record) .. ':' .. id
  if kind == 'delete' then
    return {'type', kind, 'id', id, 'key', key,
      'model_id', request.model_id, 'model_version', request.version}
  end
  return {'type', kind, 'id', id, 'key', key, 'top', rows.top[row],
    'coverage', rows.coverage[row], 'published_at', record.published_at,
    'model_id', request.model_id, 'model_version', request.version,
    'story', record.story, record.duplicate_of and 'duplicate_of', record.duplicate_of}
end

local function is_wanted(kind, record, was_public)
  if kind == 'delete' then return was_public and (record.embargo or not record.held) end
  if kind == 'new' or not handled[record.row] then return true end
  -- A refill repeats recent edits, and not those of weeks.
  return is_news(release and record.news_at or rows.time[record.row] / 1000)
end

-- A rising story is announced with its first article that is itself fresh. A refill cannot know
-- whether one of the older ones had that event, and takes it that it did.
local risen, told, new_risings = {}, {}, 0
local function mark_rising(record, fate)
  local story, fresh = record.story, fate == 'announced' or fate == 'duplicate'
  risen[story] = risen[story] or record.published_at
  if told[story] or not (fresh or handled[record.row]) then return end
  told[story] = true
  if not fresh or call('SISMEMBER', TOLD_STORIES, story) == 1 then return end
  new_risings = new_risings + (handled[record.row] and 0 or 1)
  events[#events + 1] = {'type', 'story_rising', 'id', story, 'key', 'story_rising:' .. story,
    'story', story, 'published_at', record.published_at,
    'model_id', request.model_id, 'model_version', request.version}
end

local function apply(record, old, is_replay)
  local row, was_public = record.row, old and old.live
  if record.hold or (old and old.held) then record.sent_at = sent_at(record) end
  if old and old.held and not release then was_public = end_hold(record, old) end
  if keys[row] and not (rescore and old and old.key == keys[row]) then
    add_pair(claimed_keys, keys[row], record.id)
  end
  if old then inherit(record, old) end
  if record.hold then record.held_until = held_until(record, old, room > 0 and not is_replay) end

  if record.held_until then
    record.live, record.held, room, held = false, true, room - #record.hold, held + 1
    record.restored = handled[row] and record.held_until <= request.now
  elseif record.live then
    written = written + 1
    if record.has_words then
      record.topics, record.story = listed_topics(row), record.story or stories[row]
      record.signature = finder and finder.signature(row)
      local original = find_original(record, old)
      if original then record.duplicate_of, duplicates = original, duplicates + 1 end
    end
  else
    retracted = retracted + 1
  end

  local fate = fate_of(record, old, is_replay or not record.partition)
  local kind = EVENT_OF[fate]
  if SPENDS_CHANCE[fate] then record.announced = true end
  if kind and is_wanted(kind, record, was_public) then
    events[#events + 1] = event_of(kind, record)
  end
  if rising[row] and record.live and record.story == stories[row] then mark_rising(record, fate) end
  if not pending[record.id] then changed[#changed + 1] = record.id end
  pending[record.id] = record
  return fate
end

local new, missed = 0, 0
local exceptions = {} -- the ids of the rows that did anything but add an article as proposed
for row = 1, n do
  local record, old = read_record(row), pending[ids[row]] or stored[ids[row]]
  local before = applied_before[record.partition]
  local is_replay = before and tonumber(record.offset) < before
  local fate = is_replay and 'replayed' or 'superseded'
  if taken_down[row] == 1 then
    fate = 'taken_down'
  elseif supersedes(record, old, is_replay) then
    fate = apply(record, old, is_replay)
  elseif release then
    fate = nil -- another scorer has released it, or an edit has come
  end
  if old or pending[record.id] ~= record or not record.live then
    exceptions[#exceptions + 1] = record.id
  end
  if fate == 'announced' then new = new + 1 end
  -- A record is counted under its own fate only the first time that it is read.
  if fate and handled[row] then fate = fate == 'announced' and 'announced_again' or 'replayed' end
  if fate == 'too_old' and sent_at(record) - record.news_at <= limits.new_seconds then
    missed = missed + 1 -- it was news when Kafka got it
  end
  if fate then fates[fate] = (fates[fate] or 0) + 1 end
end

-- 3. Write. The first write needs memory, so a full Redis refuses the call here.

call('HSETNX', MODEL, 'model_id', request.model_id)
if not model[1] then call('HSET', MODEL, 'format', FORMAT) end

local records = {}
for i, id in ipairs(changed) do records[i] = pending[id] end
remove_outdated(records, stored)
local ledger = write_articles(records, rows, request, limits, now)
join_stories(records, stored, RECENT, limits.remembered_articles)
save_risings(risen, told)
if finder then finder.save() end
if rows.key then save_keys(claimed_keys, records, stored, pending) end
announce(events)
call_with('HSET', LEDGER, ledger)
call_with('HSET', request.progress, progress)
local dropped = held > 0 and prune_holds(limits) or NONE
prune(limits, now, retracted + #dropped > 0, #events > 0)

local counted = {}
for fate, count in pairs(fates) do add_pair(counted, fate, count) end
return {'ok', {log_position, story_log_position(), exceptions},
  written, retracted, held, new, missed, duplicates, new_risings, counted, dropped}
