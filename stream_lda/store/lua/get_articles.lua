-- The hashes of the articles whose ids are ARGV.
local found = {}
for i, id in ipairs(ARGV) do
  found[i] = call('HGETALL', ARTICLE .. id)
end
return found
