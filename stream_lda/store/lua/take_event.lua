-- Decides whether an entry that was read is handed out, and acknowledges it if it never will be.
--
-- A `new` event is passed over while its article is back under embargo. The group is then owed it,
-- and gets it in place of the `update` that the article's release writes.
--
-- ARGV: group, consumer, entry id, its type, its id, its key's digest, and '1' if the reader knows
-- that key to have been delivered.
-- Returns 0 to pass it over, 1 to hand it out, or 2 to hand it out as its article's `new` event.
-- uses: groups
local entry_id, kind, id = ARGV[3], ARGV[4], ARGV[5]
local OWED, OWED_SECONDS = PREFIX .. 'holds:owed:' .. #group .. ':' .. group .. id, 7 * 86400
if not holds(entry_id) then return 0 end
local repeated = ARGV[7] == '1' or call('ZSCORE', DELIVERED, ARGV[6])
local withdrawn = (kind == 'new' or kind == 'update')
  and (call('HGET', ARTICLE .. id, 'words') or '0') == '0'

if not (repeated or withdrawn) then
  if kind == 'new' then call('DEL', OWED) end -- a refill has written it again
  local owed = kind == 'update' and call('GET', OWED) -- empty until an entry stands in for it
  if owed ~= '' and owed ~= entry_id then return 1 end
  call('SET', OWED, entry_id, 'EX', OWED_SECONDS)
  return 2
end
local release = kind == 'new' and not repeated and call('ZSCORE', PREFIX .. 'holds:releases', id)
if release then
  local held_seconds = math.max(0, math.ceil(release - microseconds() / 1e6))
  call('SET', OWED, '', 'EX', whole(held_seconds + OWED_SECONDS))
end
call('XACK', EVENTS, group, entry_id)
return 0
