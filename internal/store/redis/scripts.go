package redis

// A job is one hash, so that a script can change it atomically, in a cluster too. Its fields:
//
//	record     the job, packed
//	open       how many targets are pending or running
//	changed    when a target last changed, in microseconds
//	s:MINION   the digit of the target's job.State, and then its claim
//	t:MINION   the target, packed without its data; absent while it is pending
//	d:MINION   the returned data
const (
	recordField = "record"
	openField   = "open"
	dataPrefix  = "d:"
)

// createScript takes the record, the time and the minions. It gives 0 if the job exists.
const createScript = `
if redis.call('HSETNX', KEYS[1], 'record', ARGV[1]) == 0 then return 0 end
redis.call('HSET', KEYS[1], 'open', #ARGV - 2, 'changed', ARGV[2])
for i = 3, #ARGV do redis.call('HSET', KEYS[1], 's:' .. ARGV[i], '1') end
return 1`

// applyScript takes the minion, FromPending, FromClaimed, the new state, the claim, the packed target,
// the time and the data. It gives whether it changed the target, the count of open targets and, if it
// made no change, the target's two fields.
const applyScript = `
local minion, to, claim = ARGV[1], tonumber(ARGV[4]), ARGV[5]
local held = redis.call('HGET', KEYS[1], 's:' .. minion) or '0'
local from = tonumber(held:sub(1, 1))
if not (ARGV[2] == '1' and from == 1 or ARGV[3] == '1' and (from == 2 or from == 3) and held:sub(2) == claim) then
  local rest = redis.call('HMGET', KEYS[1], 'open', 't:' .. minion)
  return {0, tonumber(rest[1] or 0), held, rest[2] or ''}
end
redis.call('HSET', KEYS[1], 's:' .. minion, to .. claim, 't:' .. minion, ARGV[6], 'changed', ARGV[7])
if to == 5 then redis.call('HSET', KEYS[1], 'd:' .. minion, ARGV[8]) end
return {1, redis.call('HINCRBY', KEYS[1], 'open', (to < 3 and 1 or 0) - (from < 3 and 1 or 0))}`

// targetsScript gives each target's id and two fields.
const targetsScript = `
local found = {}
for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
  if field:sub(1, 2) == 's:' then
    local both = redis.call('HMGET', KEYS[1], field, 't:' .. field:sub(3))
    local last = #found
    found[last + 1], found[last + 2], found[last + 3] = field:sub(3), both[1], both[2] or ''
  end
end
return found`

// pruneScript takes the cutoff. It gives 1 if it removed the job, 0 if there was none, and -1 if the job stays.
const pruneScript = `
local held = redis.call('HMGET', KEYS[1], 'open', 'changed')
if held[1] and (tonumber(held[1]) > 0 or tonumber(held[2]) >= tonumber(ARGV[1])) then return -1 end
return redis.call('UNLINK', KEYS[1])`
