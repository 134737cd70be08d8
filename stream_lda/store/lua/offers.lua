-- Whether an article may be offered at all, and whether to a given reader.
local hidden = {}

-- 1 if the article may be offered, 0 if its main topic is hidden, and -1 if it is gone.
local function offerable(id, topic)
  if call('EXISTS', ARTICLE .. id) == 0 then return -1 end
  if hidden[topic] == nil then
    -- Quicker than decoding it. Within a word or a name, the quotes would be escaped.
    local stored = call('HGET', PREFIX .. 'topics', topic) or ''
    hidden[topic] = string.find(stored, '"hidden": ?true') ~= nil
  end
  return hidden[topic] and 0 or 1
end

-- The article that the first six of ARGV describe, or nil if it may not be offered. They are its
-- id, its original's, its main topic, its id's hash, its key as bytes, and where a taste's reads
-- start.
local function article_in()
  if offerable(ARGV[1], ARGV[3]) ~= 1 then return nil end
  return {id = ARGV[1], original = ARGV[2], hash = ARGV[4], key = ARGV[5], reads_start = ARGV[6]}
end

-- 1 if the reader has read neither the article nor a near-duplicate, 0 if they have, and -1 if
-- they have no profile.
local function unread(article, reader)
  local reads = call('GETRANGE', TASTE .. reader, article.reads_start, '-1')
  if reads ~= '' then return string.find(reads, article.key, 1, true) and 0 or 1 end
  if call('EXISTS', READER .. reader) == 0 then return -1 end
  return call('ZSCORE', READ .. reader, article.original) and 0 or 1
end

