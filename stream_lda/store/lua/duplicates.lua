-- Finds the earlier article that a new one nearly repeats, whichever scorer wrote it.
--
-- A hash maps each LSH band to the last original that had it; signatures confirm a match. When
-- the hash is full it replaces its predecessor, which bounds the memory.
local BANDS, OLD_BANDS = PREFIX .. 'bands', PREFIX .. 'bands:old'

-- A fingerprint is a signature of this length. The numbers of `report_fingerprints` follow it,
-- unless version 0.1 stored it. Each character is '0' plus a value of six bits.
local SIGNATURE, ZERO = 128, 48

local byte = string.byte

-- Most articles that share a band are unrelated, so give up as soon as too many values differ.
local function agree(one, other, min_agreement)
  if one == other then return true end
  local spare = SIGNATURE * (1 - min_agreement)
  for i = 1, SIGNATURE, 8 do
    local a1, a2, a3, a4, a5, a6, a7, a8 = byte(one, i, i + 7)
    local b1, b2, b3, b4, b5, b6, b7, b8 = byte(other, i, i + 7)
    spare = spare - (a1 == b1 and 0 or 1) - (a2 == b2 and 0 or 1) - (a3 == b3 and 0 or 1)
      - (a4 == b4 and 0 or 1) - (a5 == b5 and 0 or 1) - (a6 == b6 and 0 or 1)
      - (a7 == b7 and 0 or 1) - (a8 == b8 and 0 or 1)
    if spare < 0 then return false end
  end
  return true
end

-- Whether each text has enough numbers that the other lacks. A cut or an addition is not that.
local function numbers_replaced(one, other)
  if #one ~= #other or #one == SIGNATURE then return false end
  local gained, lost = 0, 0
  for i = SIGNATURE + 1, #one - 1 do
    local a, b = byte(one, i) - ZERO, byte(other, i) - ZERO
    while a ~= b do
      local x, y = a % 2, b % 2
      if x > y then gained = gained + 1 elseif y > x then lost = lost + 1 end
      a, b = (a - x) / 2, (b - y) / 2
    end
  end
  return math.min(gained, lost) >= math.max(byte(one, -1), byte(other, -1)) - ZERO
end

-- `signatures` and `bands` hold the rows of n articles end to end. `pending` maps the ids that
-- this call has changed so far to their new ledger entries.
local function duplicate_finder(n, signatures, bands, pending, limits)
  local finder = {}
  local width, per_article = #signatures / n, #bands / n / 8
  local fields, claimed, claims, n_claims = {}, {}, {}, 0
  for last = 8, #bands, 8 do
    fields[last / 8] = sub(bands, last - 7, last)
  end
  local current = call_with('HMGET', BANDS, fields)
  local older = call('EXISTS', OLD_BANDS) == 1 and call_with('HMGET', OLD_BANDS, fields)

  local function repeats(entry, id)
    local other = pending[id]
    if not other then
      local stored = call('HMGET', ARTICLE .. id, 'fingerprint', 'published_at', 'duplicate_of')
      other = {signature = stored[1], published_at = stored[2], duplicate_of = stored[3]}
    end
    return other.signature and not other.duplicate_of
      and math.abs(other.published_at - entry.published_at) <= limits.duplicate_seconds
      and agree(entry.signature, other.signature, limits.min_agreement)
      and not numbers_replaced(entry.signature, other.signature)
  end

  -- Nil for an article that is too short or too old to have a fingerprint.
  function finder.signature(row)
    if per_article == 0 or fields[row * per_article] == '\0\0\0\0\0\0\0\0' then return nil end
    return sub(signatures, (row - 1) * width + 1, row * width)
  end

  -- The id of the original, or nil if this article is one; then later ones are compared with it.
  function finder.original(entry)
    local id = entry.id
    local first, last, tried = (entry.row - 1) * per_article + 1, entry.row * per_article, nil
    for i = first, last do
      local other = claimed[fields[i]] or current[i] or older and older[i]
      if other and other ~= id and other ~= tried then
        if repeats(entry, other) then return other end
        tried = other
      end
    end
    if not entry.announce then return nil end -- or it would silence a copy that is for pushing
    local size = n_claims
    for i = first, last do
      local field = fields[i]
      claimed[field], claims[size + 1], claims[size + 2], size = id, field, id, size + 2
    end
    n_claims = size
  end

  function finder.save()
    if n_claims == 0 then return end
    call_with('HSET', BANDS, claims)
    call('EXPIRE', BANDS, whole(math.ceil(limits.duplicate_seconds)))
    if call('HLEN', BANDS) >= limits.max_fingerprints * per_article / 2 then
      call('UNLINK', OLD_BANDS)
      call('RENAME', BANDS, OLD_BANDS)
    end
  end

  return finder
end

