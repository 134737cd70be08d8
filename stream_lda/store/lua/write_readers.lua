-- Replaces profiles, each unless another process got there first, and adds to articles' tallies.
-- ARGV: the seconds to keep a profile. Then for each reader: their id, its digest and its hash; the
-- taste's revision and the time of forgetting, as they were read; the new topics, taste and offsets
-- of `shown` records, each '' for no change; and a number of arguments, which are triples of a
-- counter (or 'leave'), an article's key and its id.
-- Returns 1 for each reader that was written, and 0 to try again.
-- uses: readers
local COUNTERS = {reads = '#0', shown = '#1', clicks = '#2'}
local ID_OFFSET, TALLY_SECONDS = whole(4 * (3 + PANEL)), whole(35 * 86400)
local seconds = ARGV[1]

-- Returns whether clients should copy the tally again: when a counter has grown by a sixteenth.
local function add_to_tally(counter, key, id, hash)
  if counter == 'leave' then return leave_panel(key, hash) end
  local tally, place = TALLY .. key, panel_place(hash)
  local found =
    call('BITFIELD', tally, 'INCRBY', 'u32', COUNTERS[counter], '1', 'GET', 'u32', place)
  local count = found[1]
  if count == 1 then
    call('SETRANGE', tally, ID_OFFSET, id)
    call('EXPIRE', tally, TALLY_SECONDS)
  end
  if counter == 'reads' and tonumber(hash) > found[2] then
    call('BITFIELD', tally, 'SET', 'u32', place, hash)
  end
  return math.floor(16 * math.log(count + 1)) > math.floor(16 * math.log(count))
end

local written, readers, tallies, i = {}, {}, {}, 2
while i <= #ARGV do
  local reader, digest, hash, expected, topics, taste, offsets, more = unpack(ARGV, i, i + 7)
  local next_reader = i + 8 + more
  local found = call('GETRANGE', TASTE .. reader, '0', '7')
    .. (call('GET', FORGOTTEN .. digest) or '')
  if found == expected and taste ~= '' then
    call('SET', TASTE .. reader, taste, 'EX', seconds)
    if found == '' then call('UNLINK', READ .. reader) end -- the taste lists those reads now
    if offsets ~= '' then call('SET', SHOWN .. reader, offsets, 'EX', seconds) end
    if topics ~= '' then
      call('SET', READER .. reader, topics, 'EX', seconds)
      table.insert(readers, reader)
    end
    for j = i + 8, next_reader - 1, 3 do
      if add_to_tally(ARGV[j], ARGV[j + 1], ARGV[j + 2], hash) then
        table.insert(tallies, ARGV[j + 1])
      end
    end
  end
  table.insert(written, found == expected and 1 or 0)
  i = next_reader
end

stamp(READERS, readers)
stamp(TALLIES, tallies)
call('ZREMRANGEBYRANK', TALLIES, '0', whole(-MAX_TALLIES - 1))
local oldest = whole(microseconds() - seconds * 1e6)
call_with('ZREM', READERS, call('ZRANGEBYSCORE', READERS, '-inf', oldest, 'LIMIT', '0', '256'))
return written
