-- For each triple in ARGV (reader, article, the article's original or itself): 1 if the article
-- may be offered, 0 if the reader has read the story, -1 if the article is gone, and -2 if
-- the reader has no profile.
local verdicts = {}
for i = 1, #ARGV, 3 do
  local reader, article, story = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local verdict = 1
  if call('EXISTS', ARTICLE .. article) == 0 then
    verdict = -1
  elseif call('EXISTS', READER .. reader) == 0 then
    verdict = -2
  else
    local read = call('ZMSCORE', READ .. reader, article, story)
    if read[1] or read[2] then verdict = 0 end
  end
  verdicts[#verdicts + 1] = verdict
end
return verdicts
