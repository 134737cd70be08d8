-- ARGV: for each partition of the reads topic, its field, the progress that Redis should have, and
-- the new progress. Returns 0, and saves nothing, if Redis has lost some.
local PROGRESS = PREFIX .. 'reads:progress'
for i = 1, #ARGV, 3 do
  if tonumber(call('HGET', PROGRESS, ARGV[i]) or -1) < tonumber(ARGV[i + 1]) then return 0 end
end
for i = 1, #ARGV, 3 do
  if ARGV[i + 1] ~= ARGV[i + 2] then call('HSET', PROGRESS, ARGV[i], ARGV[i + 2]) end
end
return 1
