-- Appends a replica's records to the stream, unless Redis lacks earlier ones.
-- Returns the mark of the replica's last record here, and the number of the last entry.
local stream, log = KEYS[1], KEYS[2]
local field, from, to, bound, epoch, tag, format, process =
  'mark:' .. ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5], ARGV[6], ARGV[7], ARGV[8]

local last = redis.call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
local head = last and tonumber(string.match(last[1], '%d+')) or 0
-- A Redis that is out of memory refuses XADD, and so would never apply a lower bound.
if redis.call('XLEN', stream) > tonumber(bound) then
  redis.call('XTRIM', stream, 'MAXLEN', bound)
end
-- Marks say nothing once the stream is gone.
if head == 0 then
  redis.call('DEL', log)
end
local mark = tonumber(redis.call('HGET', log, field) or 0)
if mark < tonumber(from) then
  return { mark, head }
elseif from == to then
  return { tonumber(to), head }
end

-- Entries are numbered without gaps. The tag tells an entry from one that took its number after a restore.
for i = 9, #ARGV, 2 do
  head = head + 1
  redis.call('XADD', stream, 'MAXLEN', bound, string.format('%d-%s', head, tag),
    'format', format, 'process', process, 'record', ARGV[i], 'fingerprint', ARGV[i + 1])
end
redis.call('HSETNX', log, 'epoch', epoch)
redis.call('HSET', log, field, to)
return { tonumber(to), head }
