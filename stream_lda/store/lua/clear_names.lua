-- Drops editors' waiting choices, unless they have changed. ARGV: field, value, field, value, ...
local NAMES = PREFIX .. 'names'
for i = 1, #ARGV, 2 do
  if call('HGET', NAMES, ARGV[i]) == ARGV[i + 1] then call('HDEL', NAMES, ARGV[i]) end
end
return 1
