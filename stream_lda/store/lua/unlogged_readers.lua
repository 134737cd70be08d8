-- Returns some forgotten readers, each with the time, for whom the reads topic lacks a record.
-- ARGV: such pairs, which it has by now.
local UNLOGGED = PREFIX .. 'reads:unlogged'
for i = 1, #ARGV, 2 do
  if call('HGET', UNLOGGED, ARGV[i]) == ARGV[i + 1] then call('HDEL', UNLOGGED, ARGV[i]) end
end
return call('HSCAN', UNLOGGED, '0', 'COUNT', '1000')[2]
