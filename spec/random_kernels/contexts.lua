-- The code around an access of a generated kernel: how its pointer is derived, and the control flow that reaches it.
local contexts = {}

contexts.PRELUDE = [[
#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_generic_address_space)
#define GENERIC(space)
#else
#define GENERIC(space) space
#endif
#define SYNCHRONIZE() barrier(CLK_LOCAL_MEM_FENCE)
/* No result depends on these barriers. */
#ifdef OMIT_EXTRA_BARRIERS
#define EXTRA_BARRIER()
#else
#define EXTRA_BARRIER() SYNCHRONIZE()
#endif
void call_barrier(void) { EXTRA_BARRIER(); }
]]

-- Each sets the pointer `p` from the object $O, and may move some of the index `i` into it. $POINTER is the type of
-- `p`, and $F a new name.
contexts.DERIVATIONS = {
  { "", pointer = "$O" },
  { "", pointer = "$O" },
  { "", pointer = "$O" },
  { "$POINTER p = $O + i; i = 0;" },
  { "$POINTER p = &$O[i] + 3; p -= 2; p--; i = 0;" },
  { "$POINTER p = 0; if (one) p = $O;" },
  { "$POINTER p = $O; for (int k = 0; k < one + 2; k++) p++; p = p - 3;" },
  { "$POINTER p = one ? $O : ($POINTER)$OTHER;" },
  { "", pointer = "(one > 1 ? ($POINTER)$OTHER : $O)" },
  {
    "$POINTER p = ($POINTER)$OTHER; $POINTER q = $O; for (int k = 0; k < one; k++) { $POINTER t = p; p = q; q = t; }",
  },
  { "$SPACE void *raw = ($SPACE void *)$O; $POINTER p = ($POINTER)raw;" },
  { "$POINTER p = ($POINTER)(($SPACE char *)$O + BYTE_SHIFT($SITE));", can_misalign = true },
  { "", pointer = "(($POINTER)(($SPACE uchar *)$O + BYTE_SHIFT($SITE)))", can_misalign = true },
  { "", pointer = "$F($O, 1)", helper = "$POINTER $F($POINTER base, int n) { return base + n - 1; }" },
  {
    "$POINTER p = $F(($POINTER)$OTHER, $O, one);",
    helper = "$POINTER $F($POINTER a, $POINTER b, int n) { if (n) return b; return a; }",
  },
  { "GENERIC($SPACE) $TYPE *p = $O;", is_generic = true },
}

-- These pass the pointer through memory. The kernel is then reported as partly checked.
contexts.STORED_DERIVATIONS = {
  { "struct { int n; $POINTER data; } view = { 1, $O };", pointer = "view.data" },
  { "$POINTER list[2] = { ($POINTER)$OTHER, $O };", pointer = "list[one]" },
  { "$POINTER p; $F(&p, $O);", helper = "void $F($POINTER *result, $POINTER base) { *result = base; }" },
}

local function is_odd(id) return id % 2 == 1 end
local function is_never() return false end

-- Each has the statement $B, which the work-items for which `is_executed(id, group)` holds execute. `one` is 1.
contexts.CONTROL_FLOW = {
  { "if (id & 1) $B", is_executed = is_odd },
  { "if (!(id & 1)) MIX(3); else $B", is_executed = is_odd },
  { "if (one > 1) $B", is_executed = is_never },
  { "for (int n = 0; n <= one; n++) $B" },
  { "\n#pragma unroll\nfor (int n = 0; n < 2; n++) $B" },
  { "for (int n = 0; n < id % 3; n++) $B", is_executed = function(id) return id % 3 > 0 end },
  { "for (int n = 0;; n++) { if (n == 0) continue; $B if (n > one) break; }" },
  { "{ int n = id % 2; while (n--) $B }", is_executed = is_odd },
  { "do $B while (one > 1);" },
  {
    "switch (id % 4) { case 0: MIX(5); break; case 1: MIX(7); case 3: $B break; default: MIX(9); }",
    is_executed = is_odd,
  },
  { "{ if (!(id & 1)) goto $F; $B $F:; }", is_executed = is_odd, has_goto = true },
  { "{ int n = 0; $F: $B if (n++ < one) goto $F; }", has_goto = true },
  { "{\n#if defined(__ENDIAN_LITTLE__) && __OPENCL_VERSION__ >= 110 && LEVEL == 2\n$B\n#else\n#error\n#endif\n}" },
  { "{\n#ifdef UNDEFINED\n$B\n#endif\n}", is_executed = is_never },
}

-- These have a call $B instead, whose result is an integer.
contexts.GUARDS = {
  { "hash = $B;" },
  { "MIX((id & 1) && $B);", is_executed = is_odd },
  { "MIX(!(id & 1) || $B);", is_executed = is_odd },
  { "MIX(id & 1 ? $B : 0);", is_executed = is_odd },
}

-- All the work-items of a group must reach these. $ELSE is an alternative, with which PoCL leaves a kernel unchecked.
contexts.BARRIER_FLOW = {
  { "{ $B EXTRA_BARRIER(); }" },
  { "{ call_barrier(); $B }" },
  { "for (int n = 0; n <= one; n++) { $B EXTRA_BARRIER(); }" },
  { "for (int n = 4 * one; n > 1; n /= 2) { EXTRA_BARRIER(); $B }" },
  { "if (one) { $B EXTRA_BARRIER(); }" },
  { "if (one) { EXTRA_BARRIER(); $B }" },
  {
    "if (group & 1) { EXTRA_BARRIER(); $B }$ELSE",
    is_executed = function(_, group) return is_odd(group) end,
  },
  { "{ if (one > 1) return; $B call_barrier(); }" },
}

return contexts
