-- The keys about readers, which docs/recommending.md describes, and what scripts do to them.
local READERS, TASTE, FORGOTTEN = PREFIX .. 'readers', PREFIX .. 'taste:', PREFIX .. 'forgotten:'
local SHOWN = PREFIX .. 'shown:'
local PUSHED, PUSHES = PREFIX .. 'pushed:', PREFIX .. 'pushes'
local TALLY, TALLIES = PREFIX .. 'tally:', PREFIX .. 'tallies'
local PANEL, MAX_TALLIES = 64, 50000

-- Where a tally keeps a reader's hash, for BITFIELD. client/tallies.py has the layout.
local function panel_place(hash)
  return '#' .. (3 + hash % PANEL)
end

-- Takes a reader out of an article's panel. Returns whether they were in it.
local function leave_panel(key, hash)
  local place = panel_place(hash)
  if call('BITFIELD', TALLY .. key, 'GET', 'u32', place)[1] ~= tonumber(hash) then return false end
  call('BITFIELD', TALLY .. key, 'SET', 'u32', place, '0')
  return true
end

-- Tells clients that these members of a sorted set of stamps have changed.
local function stamp(set, members)
  if #members == 0 then return end
  local first = next_stamp(set, microseconds())
  for i, member in ipairs(members) do
    call('ZADD', set, whole(first + i), member)
  end
end

