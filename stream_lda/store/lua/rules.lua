-- The rules by which publish.lua decides what a record changes. Nothing here writes.
-- A record has the fields of a ledger entry; `old` is its id's entry so far, if any.
local limits, request = cjson.decode(ARGV[1]), cjson.decode(ARGV[2])
local now, release, refresh = microseconds(), request.mode == 'release', request.mode == 'refresh'
local rescore = refresh or request.mode == 'rescore'
local MAX_AHEAD_MS = 30000 -- a record's timestamp that is further ahead says nothing of its order

local function same_text(record, old)
  return old and old.live and record.live
    and sub(old.digest, 1, 16) == sub(record.digest, 1, 16)
end

local function is_ahead(entry)
  return tonumber(entry.time) > now / 1000 + MAX_AHEAD_MS
end

-- Positive if the record's timestamp is later than the entry's, and 0 in a tie. Within one
-- millisecond, a retraction counts as later than an article.
local function compare_times(record, old)
  if record.time ~= old.time then return tonumber(record.time) - tonumber(old.time) end
  return (record.retracted_at_time and 1 or 0) - (old.retracted_at_time and 1 or 0)
end

-- Positive if the record comes later in its partition than the entry's, and 0 if it is that one.
local function compare_offsets(record, old)
  if record.epoch and old.epoch and record.epoch ~= old.epoch then
    return record.epoch - old.epoch
  end
  return record.offset - old.offset
end

-- Between partitions the timestamps decide, unless only one of the two is ahead of the clock.
local function supersedes_across_partitions(record, old, is_replay)
  if is_ahead(old) and not is_ahead(record) then return not (is_replay or rescore) end
  if is_ahead(record) and not is_ahead(old) and not (old.live or old.held) then return false end
  local later = compare_times(record, old)
  return later > 0 or later == 0 and tonumber(record.partition) > tonumber(old.partition)
end

-- Whether a record replaces the entry. The first line that fits decides. An entry keeps the
-- highest timestamp so far, so entries only ever rise and no replay can undo one.
local function supersedes(record, old, is_replay)
  if refresh then return old and old.live and old.digest == record.digest end
  if release then return old and old.held and old.digest == record.digest
    and old.partition == record.partition and old.offset == record.offset
  end
  if record.embargo and not record.hold then
    -- A file's article cannot be held. An embargo that has passed may yet be moved by a record
    -- that the scorers have to read.
    if record.embargo > request.now or (record.partition and not is_replay) then return false end
  end
  if not old then return true end
  if old.held and rescore and not (is_replay or record.hold) then return false end
  -- A file cannot show that it is later than a retraction, or than other text from Kafka.
  if not record.partition and not old.partition then return old.live end
  if not record.partition then return same_text(record, old) end
  if not old.partition then return old.live or not rescore end
  if record.partition ~= old.partition then
    return supersedes_across_partitions(record, old, is_replay)
  end
  if compare_times(record, old) > 0 then return true end
  local later = compare_offsets(record, old)
  if later ~= 0 then return later > 0 end
  -- The same record again is written only if that adds something.
  if not (old.live and record.live) then return false end
  if rescore then return true end
  -- A rescore came to it first.
  if record.has_words and record.announce and not old.announced then return true end
  return call('EXISTS', ARTICLE .. record.id) == 0
end

local function is_news(time)
  return now / 1e6 - time <= limits.new_seconds
end

-- The time until which a record that comes with a `hold` is held, or nil if it is not.
--
-- A hold ends only when the scorers have read all that Kafka had at that time. So an embargo that
-- has passed is held too, and so is news during a refill: a record further on may withdraw it.
local function held_until(record, old, has_room)
  if record.embargo and record.embargo > request.now then return record.embargo end
  if not has_room or (old and old.live) then return nil end
  if record.embargo then return record.embargo end
  if not (old and old.announced) and is_news(record.news_at) then
    return old and old.held and record.news_at or record.sent_at
  end
end

-- What becomes of a record that is applied. The first line that fits decides.
local function fate_of(record, old, is_replay)
  if record.held then return 'held' end
  if not record.live then return old and (old.live or old.held) and 'retracted' or 'not_found' end
  if not record.has_words then return 'unreadable' end
  if old and (old.announced or old.live and not record.announce) then
    return (is_replay or old.live and old.digest == record.digest) and 'unchanged' or 'edited'
  end
  if rescore then return 'rescored' end
  if not record.announce then return 'not_for_announcing' end
  if is_replay then return 'replayed' end
  if not is_news(record.news_at) then return 'too_old' end
  if record.duplicate_of then return 'duplicate' end
  return 'announced'
end

-- The event of each fate that has one. `delete` is only for an article that could be seen.
local EVENT_OF = {
  announced = 'new', edited = 'update', duplicate = 'update', retracted = 'delete', held = 'delete',
}
-- The fates that use up an article's one chance of a `new` event.
local SPENDS_CHANCE = {announced = true, duplicate = true, too_old = true, replayed = true}

