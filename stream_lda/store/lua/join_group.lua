-- Creates a consumer group unless it exists. ARGV: group, '$' (from now) or '0' (all that is kept).
local created = redis.pcall('XGROUP', 'CREATE', EVENTS, ARGV[1], ARGV[2], 'MKSTREAM')
if created.err then
  return string.find(created.err, 'BUSYGROUP') and 0 or created
end
local total = tonumber(call('HGET', MODEL, 'events') or 0)
call('HSET', PREFIX .. 'groups', ARGV[1], ARGV[2] == '$' and total or total - call('XLEN', EVENTS))
return 1
