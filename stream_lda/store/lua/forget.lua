-- Removes every trace of a reader. Returns how many keys that took.
-- ARGV: their id, its digest and its hash, where a taste's reads start, the time, and 'log' if the
-- request comes from the reads topic.
-- uses: readers
local reader, digest, hash, reads_start, at, origin = unpack(ARGV)
local logged = call('EXISTS', PREFIX .. 'reads:progress') == 1
-- A request that was carried out must not undo what the reader has done since.
if origin == 'log' and tonumber(call('GET', FORGOTTEN .. digest) or 0) > tonumber(at) then
  return 0
end

local reads = call('GETRANGE', TASTE .. reader, reads_start, '-1')
local pushed = call('GET', PUSHED .. reader) or ''
call('ZREM', READERS, reader) -- a deletion comes first, so that a full Redis allows the rest
local left = {}
for i = 1, #reads, 4 do
  local a, b, c, d = string.byte(reads, i, i + 3)
  local key = whole(a + 256 * (b + 256 * (c + 256 * d)))
  if leave_panel(key, hash) then table.insert(left, key) end
end
stamp(TALLIES, left)
for entry in string.gmatch(pushed, ' (%d+%-%d+)') do
  call('XDEL', PUSHES, entry)
end

-- The reads topic still has the reader's past, so it needs a record of this, which `serve` sends.
if logged then
  call('SET', FORGOTTEN .. digest, at)
  call('ZREMRANGEBYLEX', PREFIX .. 'reads:waiting', '[' .. digest, '(' .. digest .. '~')
  if origin ~= 'log' then call('HSET', PREFIX .. 'reads:unlogged', reader, at) end
end
return call('UNLINK', READER .. reader, TASTE .. reader, READ .. reader, PUSHED .. reader,
  SHOWN .. reader)
