-- Lists a push again for the readers whose lists have lost it. push.lua has the form of a list.
-- ARGV: the seconds to keep a new list; the article's hash, story and time; and then each reader's
-- id and its digest.
-- uses: readers
local start = '\n' .. ARGV[2] .. ' '
local line = start .. ARGV[3] .. ' ' .. ARGV[4] .. ' '

for i = 5, #ARGV, 2 do
  local key = PUSHED .. ARGV[i]
  local stored = call('GET', key)
  if stored then
    if not string.find(stored, start, 1, true) then call('APPEND', key, line) end
  elseif call('EXISTS', FORGOTTEN .. ARGV[i + 1]) == 0 then
    call('SET', key, '0 ' .. ARGV[4] .. line, 'EX', ARGV[1])
  end
end
