-- Returns the number of holds, when the first ends, and the ids and contents of some that have
-- ended. ARGV: a time; the progress key; the most holds and bytes to return; and pairs of a
-- partition and its end at that time. None has ended until the scorers have reached those ends.
-- uses: stories ledger
local first = call('ZRANGE', RELEASES, '0', '0', 'WITHSCORES')[2]
local reply = {call('ZCARD', RELEASES), first or ''}
if not first or #ARGV == 0 then return reply end

for i = 5, #ARGV, 2 do
  local written = call('HGET', ARGV[2], ARGV[i]) or 0
  local passed = call('HGET', PREFIX .. 'source', 'passed:' .. ARGV[i]) or 0
  if math.max(tonumber(written), tonumber(passed)) < tonumber(ARGV[i + 1]) then return reply end
end

local due, room = {}, tonumber(ARGV[4])
local ended = call('ZRANGEBYSCORE', RELEASES, '-inf', ARGV[1], 'WITHSCORES', 'LIMIT', 0, ARGV[3])
for i = 1, #ended, 2 do
  local id = ended[i]
  local hold, entry = call('HGET', HOLDS, id), read_entries({id})[id]
  if hold and entry and entry.held then
    table.insert(due, {id, ended[i + 1], hold})
    room = room - #hold
    if room <= 0 then break end
  else -- left by a script that failed midway
    drop_hold(id)
  end
end
reply[3] = due
return reply
