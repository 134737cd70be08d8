-- Takes the article ARGV[1] down for good. Returns 1 if it had a vector.
-- It deletes first on purpose: a take-down must not wait for a full Redis to be fixed.
-- uses: stories ledger
local id = ARGV[1]
local entries = read_entries({id})
local removed = remove_articles({id}, entries)
call('SADD', TAKEDOWNS, id)
if removed == 1 then
  log_story_changes({id})
  local model = call('HMGET', MODEL, 'model_id', 'version')
  announce({{'type', 'delete', 'id', id, 'key', 'takedown:' .. id,
    'model_id', model[1] or '', 'model_version', model[2] or '0'}})
end
call('ZREM', RETRACTED, id)
forget_entries({id}, entries)
return removed
