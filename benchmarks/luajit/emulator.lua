-- A machine of eight bits, with its memory, registers and handlers in tables that start at 0. It runs a sieve.
local bit = require "bit"
local band, bor, lshift, rshift = bit.band, bit.bor, bit.lshift, bit.rshift

---@class Machine
---@field memory table<integer, integer>
---@field registers table<integer, integer>
---@field pc integer
---@field carry integer
---@field is_zero boolean

---@param cpu Machine
---@return integer
local function fetch(cpu)
  local byte = cpu.memory[cpu.pc]
  cpu.pc = band(cpu.pc + 1, 0xffff)
  return byte
end

---@param cpu Machine
---@param register integer
---@param result integer
local function settle(cpu, register, result)
  cpu.registers[register], cpu.carry, cpu.is_zero = band(result, 0xff), band(rshift(result, 8), 1), band(result, 0xff) == 0
end

---@param cpu Machine
---@param pair integer
---@return integer
local function address(cpu, pair) return bor(cpu.registers[pair], lshift(cpu.registers[pair + 1], 8)) end

local SET, MOVE, ADD, ADD_CARRY, LOAD, STORE, SKIP_IF_NOT_ZERO, JUMP_IF_NO_CARRY, JUMP = 0, 1, 2, 3, 4, 5, 6, 7, 8
---@type table<integer, fun(cpu: Machine, a: integer, b: integer)>
local handlers = {
  [SET] = function(cpu, a) cpu.registers[a] = fetch(cpu) end,
  [MOVE] = function(cpu, a, b) cpu.registers[a] = cpu.registers[b] end,
  [ADD] = function(cpu, a, b) settle(cpu, a, cpu.registers[a] + cpu.registers[b]) end,
  [ADD_CARRY] = function(cpu, a, b) settle(cpu, a, cpu.registers[a] + cpu.registers[b] + cpu.carry) end,
  [LOAD] = function(cpu, a, b) settle(cpu, a, cpu.memory[address(cpu, b)]) end,
  [STORE] = function(cpu, a, b) cpu.memory[address(cpu, b)] = cpu.registers[a] end,
  [SKIP_IF_NOT_ZERO] = function(cpu, a, b) if not cpu.is_zero then cpu.pc = bor(lshift(a, 4), b) end end,
  [JUMP_IF_NO_CARRY] = function(cpu, a, b) if cpu.carry == 0 then cpu.pc = bor(lshift(a, 4), b) end end,
  [JUMP] = function(cpu, a, b) cpu.pc = bor(lshift(a, 4), b) end,
}

local program = {
  SET, 0x00, 2, SET, 0x60, 0, SET, 0x70, 1,
  MOVE, 0x20, SET, 0x30, 1, LOAD, 0x42, SKIP_IF_NOT_ZERO, 28,
  ADD, 0x20, ADD_CARRY, 0x36, STORE, 0x72, JUMP_IF_NO_CARRY, 38, JUMP, 28,
  ADD, 0x07, JUMP_IF_NO_CARRY, 9, JUMP, 0, 0, 0, 0, 0,
  MOVE, 0x43, ADD, 0x47, JUMP_IF_NO_CARRY, 18, JUMP, 28,
}
local cpu = { memory = {}, registers = {}, pc = 0, carry = 0, is_zero = false }
for at = 0, 0xffff do cpu.memory[at] = program[at + 1] or 0 end
for register = 0, 7 do cpu.registers[register] = 0 end

local marked = 0
for _ = 1, 25 do
  for at = 0x100, 0xffff do marked, cpu.memory[at] = marked + cpu.memory[at], 0 end
  cpu.pc = 0
  for _ = 1, 1000000 do
    local handler, operands = handlers[fetch(cpu)], fetch(cpu)
    handler(cpu, rshift(operands, 4), band(operands, 15))
  end
end
print(marked)
