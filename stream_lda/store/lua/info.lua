-- INFO of the node that holds the prefix, or nothing if the user may not ask.
local info = redis.pcall('INFO')
return type(info) == 'string' and info or ''
