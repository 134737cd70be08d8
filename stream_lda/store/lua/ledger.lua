-- The ledger remembers which record each article comes from, and where it is indexed.
local LEDGER, RETRACTED = PREFIX .. 'ledger', PREFIX .. 'retracted'
local ARTICLES, RECENT, TAKEDOWNS = PREFIX .. 'articles', PREFIX .. 'recent', PREFIX .. 'takedowns'

-- An entry is "live|gone told|untold time partition offset digest topic,topic".
-- "told" means that the article has had its one chance of a `new` event.
local function parse_entry(text)
  if not text then return nil end
  local state, told, time, partition, offset, digest, topics =
    string.match(text, '^(%a+) (%a+) (%S+) (%S+) (%S+) (%S+) (%S*)$')
  return {live = state == 'live', told = told == 'told', time = time, partition = partition,
    offset = offset, digest = digest, topics = topics}
end

local function format_entry(entry)
  return (entry.live and 'live ' or 'gone ') .. (entry.told and 'told ' or 'untold ') .. entry.time
    .. ' ' .. entry.partition .. ' ' .. entry.offset .. ' ' .. entry.digest .. ' ' .. entry.topics
end

-- Delete articles and their index entries. `entries` maps each id to its ledger entry, if any.
local function remove_articles(ids, entries)
  if #ids == 0 then return 0 end
  local keys, by_topic = {}, {}
  for i, id in ipairs(ids) do
    keys[i] = ARTICLE .. id
    for topic in string.gmatch(entries[id] and entries[id].topics or '', '%d+') do
      by_topic[topic] = by_topic[topic] or {}
      table.insert(by_topic[topic], id)
    end
  end
  local removed = call('UNLINK', unpack(keys))
  for topic, listed in pairs(by_topic) do
    call_with('ZREM', topic_index(topic), listed)
  end
  call_with('ZREM', RECENT, ids)
  call_with('ZREM', ARTICLES, ids)
  return removed
end

local function read_entries(ids)
  local entries = {}
  for i, text in ipairs(call_with('HMGET', LEDGER, ids)) do
    entries[ids[i]] = parse_entry(text)
  end
  return entries
end

