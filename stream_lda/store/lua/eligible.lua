-- ARGV: an article, then readers. Returns the verdict of `unread` for each reader, or nothing if
-- the article may not be offered.
-- uses: readers offers
local article, verdicts = article_in(), {}
for i = 7, article and #ARGV or 0 do
  verdicts[i - 6] = unread(article, ARGV[i])
end
return verdicts
