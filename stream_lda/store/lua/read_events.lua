-- Delivers events to a member of a consumer group: its own unacknowledged ones, else those that
-- another member abandoned, else new ones. ARGV: group, consumer, count, abandoned after (ms).
-- Returns how many were trimmed unread, the stream's last id, and the entries; or nothing at all
-- if the group is gone. An entry has no fields if it was trimmed after delivery.
local GROUPS = PREFIX .. 'groups'
local group, consumer, count = ARGV[1], ARGV[2], ARGV[3]
local function read(after)
  local reply =
    call('XREADGROUP', 'GROUP', group, consumer, 'COUNT', count, 'STREAMS', EVENTS, after)
  return reply and reply[1] and reply[1][2] or {}
end

local pending = redis.pcall('XPENDING', EVENTS, group)
if type(pending) ~= 'table' or not pending[1] then return {} end

local missed, entries = 0, {}
if pending[1] > 0 then
  entries = read('0')
  if #entries == 0 then
    local claimed = call('XAUTOCLAIM', EVENTS, group, consumer, ARGV[4], '0', 'COUNT', count)
    entries, missed = claimed[2], #(claimed[3] or {})
  end
end
if #entries == 0 then
  -- Numbers have no holes, so the group's last number tells what was trimmed before it was read.
  local reached = tonumber(call('HGET', GROUPS, group) or 0)
  local trimmed = tonumber(call('HGET', MODEL, 'events') or 0) - call('XLEN', EVENTS)
  entries = read('>')
  local last = entries[#entries]
  if last or trimmed > reached then
    missed = missed + math.max(trimmed - reached, 0)
    call('HSET', GROUPS, group, last and last[2][2] or trimmed)
  end
end
local newest = call('XREVRANGE', EVENTS, '+', '-', 'COUNT', 1)[1]
return {missed, newest and newest[1] or '0', entries}
