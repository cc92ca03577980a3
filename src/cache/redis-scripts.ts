// Lua that Redis runs atomically.
import { ENTITY_PREFIX, OWN_PREFIX, WRITE_LOCKED } from "./keys.js";

/**
 * For each key, three arguments: what is expected, the new value, and its milliseconds to live or "". A value comes after
 * "="; "-" is an empty slot, and "*" expects anything. Gives 0, 1 or 2 for each: done, differs, no room.
 */
export const WRITE = `
local outcomes = {}
for i, key in ipairs(KEYS) do
  local expected, value, ttl = ARGV[3 * i - 2], ARGV[3 * i - 1], ARGV[3 * i]
  local current = expected ~= "*" and redis.call("GET", key)
  outcomes[i] = 0
  if expected ~= "*" and expected ~= (current and "=" .. current or "-") then
    outcomes[i] = 1
  elseif value == "-" then
    redis.call("DEL", key)
  else
    local reply = ttl == "" and redis.pcall("SET", key, value:sub(2)) or redis.pcall("SET", key, value:sub(2), "PX", ttl)
    if reply.err and not reply.err:find("OOM") then return reply end
    if reply.err then outcomes[i] = 2 end
  end
end
return outcomes`;

/** Takes a cursor, a pattern and "delete" or "count". Gives the next cursor, and the keys and bytes of one page. */
export const SWEEP = `
local page = redis.call("SCAN", ARGV[1], "MATCH", ARGV[2], "COUNT", 1000)
local bytes = 0
for _, key in ipairs(page[2]) do
  if ARGV[3] == "delete" then redis.call("DEL", key) else bytes = bytes + redis.call("STRLEN", key) end
end
return {page[1], #page[2], bytes}`;

/** Names the life of the server that was last purged, and how far that purge has come. */
export const PURGE_MARK = `${OWN_PREFIX}purged`;

/**
 * Deletes a page of our keys, but for writers' locks, and gives 1 once all are gone. Takes the mark and the name of the
 * server's present life. All processes share the one pass, and it goes on where a lost connection left it.
 */
export const PURGE = `
local life, cursor = (redis.call("GET", KEYS[1]) or ""):match("^(%S+) (%S+)$")
if life ~= ARGV[1] then cursor = "0" elseif cursor == "done" then return 1 end
local page = redis.call("SCAN", cursor, "COUNT", 1000)
for _, key in ipairs(page[2]) do
  local entity = key:find("^${ENTITY_PREFIX}") and redis.pcall("GETRANGE", key, 0, 1) ~= "${WRITE_LOCKED}"
  if entity or key:find("^${OWN_PREFIX}") then redis.call("DEL", key) end
end
redis.call("SET", KEYS[1], ARGV[1] .. " " .. (page[1] == "0" and "done" or page[1]))
return page[1] == "0" and 1 or 0`;
