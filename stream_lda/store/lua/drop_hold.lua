-- Gives up a hold that cannot be released, unless an edit has replaced it. ARGV: id, content.
-- uses: stories ledger
if call('HGET', HOLDS, ARGV[1]) ~= ARGV[2] then return 0 end
drop_hold(ARGV[1])
return 1
