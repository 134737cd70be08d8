-- ARGV: the most reads to return, then pairs of a reader and the digest of their id.
-- Returns for each their topics, their taste, when they were forgotten, the offsets of their `shown`
-- records, and the ids of their reads if version 0.1 wrote the profile.
-- uses: readers
local found = {}
for i = 2, #ARGV, 2 do
  local reader = ARGV[i]
  local stored = call('MGET', READER .. reader, TASTE .. reader, FORGOTTEN .. ARGV[i + 1],
    SHOWN .. reader)
  local reads = stored[1] and not stored[2] and call('ZRANGE', READ .. reader, '-' .. ARGV[1], '-1')
  found[i / 2] = {stored[1] or '', stored[2] or '', stored[3] or '', stored[4] or '', reads or {}}
end
return found
