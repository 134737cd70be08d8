-- The verdict of `offerable` for each pair of an article's id and its main topic in ARGV.
-- uses: readers offers
local verdicts = {}
for i = 2, #ARGV, 2 do
  verdicts[i / 2] = offerable(ARGV[i - 1], ARGV[i])
end
return verdicts
