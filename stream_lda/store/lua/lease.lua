-- Takes, renews or (with 0 milliseconds) releases the lease. ARGV: token, milliseconds, force.
local holder = call('GET', LEASE)
if holder == ARGV[1] then
  return call('PEXPIRE', LEASE, ARGV[2]) -- needs no memory, so a full Redis keeps its learner
elseif (holder and ARGV[3] ~= '1') or ARGV[2] == '0' then
  return 0
end
call('SET', LEASE, ARGV[1], 'PX', ARGV[2])
return 1
