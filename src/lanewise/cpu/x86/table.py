"""The µops of each x86 instruction.

A row gives mnemonics, as patterns, and their steps. The first row that matches counts. A mnemonic may be followed by
the shape of its operands, such as `:rm` for a register and then memory.

A step is `KIND WRITES < READS`. The operands are `a` to `d` in Intel's order, and `&b` is only the address of `b`.
`flags` is all of them, `cf` the carry, `zf` the others, and `cc` those that the mnemonic's condition tests. `t` is a
temporary. Memory that a step reads is loaded first, and memory that it writes is stored afterwards. A `move` to or from
memory is only that load or store.
"""

from lanewise.cpu.x86.uops import Flow, Order

_PUSH = "move [rsp] < {}; int_add rsp < rsp"
_POP = "move {} < [rsp]; int_add rsp < rsp"

INTEGER = {
    "ud2 int3 nop endbr(32|64) rdssp[dq] pause [lsm]fence f?wait f?emms fnop ffreep? f(inc|dec)stp cld std": "nop",
    "mov movabs movzx movsxd? movnti": "move a < b",
    "lea": "address a < &b",
    "prefetch.*": "prefetch < a",
    "clflush": "address < &a",
    "add sub": "int_add a flags < a b",
    "adc sbb": "int_add a flags < a b cf",
    "inc dec": "int_add a zf < a",
    "neg": "int_add a flags < a",
    "cmp": "int_add flags < a b",
    "and or xor": "logic a flags < a b",
    "test": "logic flags < a b",
    "not bswap": "logic a < a",
    "s[ah][lr] ro[lr]": "logic a flags < a b",
    "rc[lr]": "logic a flags < a b cf",
    "sh[lr]d": "int_multiply a flags < a b c",
    "bt": "logic cf < a b",
    "bt[src]": "logic a cf < a b",
    "bs[fr]": "int_multiply a flags < a b",
    "tzcnt popcnt": "int_multiply a flags < b",
    "crc32": "int_multiply a < a b",
    "i?mul:.": "int_multiply t flags < rax a; int_add rdx < t; int_add rax < t",
    "imul:..": "int_multiply a flags < a b",
    "imul": "int_multiply a flags < b",
    "i?div": "int_divide rax rdx < rax rdx a",
    "cbw cwde cdqe": "logic rax < rax",
    "cwd cdq cqo": "logic rdx < rax",
    "set.*": "logic a < cc",
    "cmov.*": "int_add a < a b cc",
    "clc stc": "logic cf <",
    "cmc": "logic cf < cf",
    "lahf": "logic rax < rax flags",
    "sahf": "logic flags < rax",
    "xchg:rm": "move t < b; move b < a; move a < t",
    "xchg": "move t < a; move a < b; move b < t",
    "xadd": "move t < a; int_add a flags < t b; move b < t",
    "cmpxchg": "int_add t flags < a rax; int_add a < a b t; int_add rax < rax t",
    "cmpxchg(8|16)b": "int_add t zf < a rax rdx; int_add a < a rbx rcx t; int_add rax rdx < rax rdx t",
    "xlatb": "move t < [rbx]; int_add rax < rax t",
    "push": _PUSH.format("a"),
    "pop": _POP.format("a"),
    "pushf[dq]?": _PUSH.format("flags"),
    "popf[dq]?": _POP.format("flags"),
    "pusha[lw]?": _PUSH.format("rax"),
    "popa[lw]?": _POP.format("rax rcx rdx"),
    "enter": _PUSH.format("rbp") + "; move rbp < rsp",
    "leave": "move rsp < rbp; " + _POP.format("rbp"),
    "cpuid": "int_divide rax rbx < rax rcx; int_add rcx rdx < rax",
    "rdtscp?": "int_divide rax rdx <",
    "rdrand rdseed": "int_divide a flags <",
}

STRINGS = {
    "movs[bwdq]:mm": "move a < b; int_add rsi < rsi; int_add rdi < rdi",
    "cmps[bwdq]:mm": "int_add flags < a b; int_add rsi < rsi; int_add rdi < rdi",
    "stos[bwdq]": "move a < b; int_add rdi < rdi",
    "lods[bwdq]": "move a < b; int_add rsi < rsi",
    "scas[bwdq]": "int_add flags < a b; int_add rdi < rdi",
}
REPEAT = {
    "rep": "int_add rcx < rcx; branch < rcx",
    "repe": "int_add rcx < rcx; branch < rcx zf",
    "repne": "int_add rcx < rcx; branch < rcx zf",
}

BRANCHES = {
    "jmp": "branch < a",
    "j[er]?cxz": "branch < rcx",
    "j.*": "branch < cc",
    "loop": "int_add rcx < rcx; branch < rcx",
    "loopn?e": "int_add rcx < rcx; branch < rcx zf",
    "call:m": "move t < a; " + _PUSH.format("") + "; branch < t",
    "call": _PUSH.format("") + "; branch < a",
    "ret": _POP.format("t") + "; branch < t",
}
FLOWS = {
    "jmp:i": Flow.JUMP,
    "jmp": Flow.INDIRECT_JUMP,
    "j.* loop.*": Flow.CONDITIONAL,
    "call:i": Flow.CALL,
    "call": Flow.INDIRECT_CALL,
    "ret": Flow.RETURN,
}

X87 = {
    "fld": "move st7 < a",
    "fild fbld": "float_add st7 < a",
    "fld(1|z|pi|l2e|l2t|lg2|ln2)": "float_simple st7 <",
    "fstp?": "move a < st0",
    "fist fistt?p fbstp": "float_add a < st0",
    "fxch:rr": "float_simple a b < a b",
    "fxch": "float_simple st0 a < st0 a",
    "fchs fabs": "float_simple st0 < st0",
    "fcmov.*": "float_simple a < a b flags",
    "f(add|subr?)p f(add|subr?):rr": "float_add a < a st0",
    "fi?(add|subr?)": "float_add st0 < st0 a",
    "fmulp fmul:rr": "float_multiply a < a st0",
    "fi?mul": "float_multiply st0 < st0 a",
    "fdivr?p fdivr?:rr": "float_divide a < a st0",
    "fi?divr?": "float_divide st0 < st0 a",
    "fu?com(i|ip|pi)": "float_compare flags < st0 a b",
    "fu?compp": "float_compare fpsw < st0 st1",
    "f[ui]?comp? ftst fxam": "float_compare fpsw < st0 a",
    "fn?stsw": "float_simple a < fpsw",
    "fn?stcw stmxcsr fn?stenv fn?save fxsave(64)?": "move a <",
    "fldcw ldmxcsr fldenv frstor fxrstor(64)?": "move fpsw < a",
    "fn?clex fn?init": "float_simple fpsw <",
    "fsqrt": "float_divide st0 < st0",
    "frndint f2xm1 fsin fcos": "float_complex st0 < st0",
    "fscale fprem1?": "float_complex st0 fpsw < st0 st1",
    "fyl2x fyl2xp1 fpatan": "float_complex st1 < st0 st1",
    "fptan fsincos fxtract": "float_complex st0 st7 < st0",
}
X87_POPS = {
    "fld fild fbld fld(1|z|pi|l2e|l2t|lg2|ln2) fptan fsincos fxtract fdecstp": -1,
    "fu?compp": 2,
    "f(st|istt?|bst|add|subr?|mul|divr?|[ui]?com|free|incst)p fu?com(ip|pi) fyl2x fyl2xp1 fpatan": 1,
}

SSE = {
    "movs[sd]:rr mov[lh]p[sd]:rm movhlps movlhps": "xmm_logic a < a b",
    "mov[au]p[sd] movs[sd] mov[lh]p[sd] mov[dq] movdq[au] movnt.* lddqu movq2dq movdq2q movddup": "move a < b",
    "pshuf(d|w|[lh]w) movs[lh]dup pmov[sz]x.* pmovmskb movmskp[sd] pextr[bwdq] extractps": "xmm_logic a < b",
    "p(and|andn|or|xor) (and|andn|or|xor)p[sd] ps(ll|rl|ra).* pblendw blendp[sd]": "xmm_logic a < a b",
    "pshufb shufp[sd] p?unpck.* pack.* palignr pinsr[bwdq] insertps": "xmm_logic a < a b",
    "pblendvb blendvp[sd]": "xmm_logic a < a b xmm0",
    "ptest": "xmm_logic flags < a b",
    "maskmov(q|dqu)": "xmm_logic [rdi] < a b",
    "pabs[bwd]": "xmm_int_add a < b",
    "ph?(add|sub).* pcmp(eq|gt). p(min|max).* pavg. psign.": "xmm_int_add a < a b",
    "pmul.* pmadd.* m?psadbw": "xmm_int_multiply a < a b",
    "phminposuw": "xmm_int_multiply a < b",
    "pcmpistri": "xmm_int_multiply rcx flags < a b",
    "pcmpistrm": "xmm_int_multiply xmm0 flags < a b",
    "pcmpestri": "xmm_int_multiply rcx flags < a b rax rdx",
    "pcmpestrm": "xmm_int_multiply xmm0 flags < a b rax rdx",
    "(h?add|h?sub|addsub)[ps][sd]": "xmm_float_add a < a b",
    "(min|max|cmp[a-z]*)[ps][sd]": "xmm_float_compare a < a b",
    "u?comis[sd]": "xmm_float_compare flags < a b",
    "mul[ps][sd] (rcp|rsqrt)ss": "xmm_float_multiply a < a b",
    "(rcp|rsqrt)ps": "xmm_float_multiply a < b",
    "div[ps][sd]": "xmm_float_divide a < a b",
    "sqrts[sd] dpp[sd]": "xmm_float_complex a < a b",
    "sqrtp[sd]": "xmm_float_complex a < b",
    "cvt.*2s[sd] cvtpi2ps rounds[sd]": "xmm_float_convert a < a b",
    "cvt.* roundp[sd]": "xmm_float_convert a < b",
}

STEPS = STRINGS | INTEGER | BRANCHES | X87 | SSE

OTHERWISE = "move a < a b c"
"""For an instruction without a row: it is taken to depend on all its operands, and to change the first."""

CLEARING = "xor sub pxor xorp[sd] psub[bwdq] pcmpeq[bwdq] pcmpgt[bwdq]"
"""With the same register twice, these do not depend on it."""

CONDITIONS = {"(j|set|cmov)(a|be)": "flags", "(j|set|cmov)(b|ae)": "cf", ".*": "zf"}

ORDERS = {
    "[lm]fence": Order.FENCE,
    "xchg:(rm|mr)": Order.LOCKED,
    "pause": Order.PAUSE,
    "cpuid rdtscp? rdrand rdseed": Order.SERVED,
}

LOCKABLE = "(ad[cd]|and|bt[crs]|cmpxchg.*|dec|inc|neg|not|x?or|sbb|sub|xadd):m.* xchg"

BEYOND_V2 = {
    "v(?!err|erw).* k[a-z]+": "AVX",
    "andn bextr bls(i|msk|r) bzhi mulx pdep pext rorx s(ar|hl|hr)x": "BMI",
    "lzcnt": "LZCNT",
    "movbe": "MOVBE",
    "aes.*": "AES",
    "pclmul.*": "PCLMULQDQ",
    "sha(1|256).*": "SHA",
    "ad[co]x": "ADX",
    "xsave.* xrstor.* x[gs]etbv": "XSAVE",
    "xbegin xend xabort xtest": "RTM",
    "(rd|wr)[fg]sbase": "FSGSBASE",
    "extrq insertq movnts[sd]": "SSE4a",
    "pf.* pi2f. pswapd pavgusb pmulhrw femms": "3DNow!",
    "gf2p8.* rdpid (rd|wr)pkru clflushopt clwb clzero movdir.* [tu]m?(pause|monitor|wait)": "a later extension",
    "(inc|wru?|rstor|saveprev)ss.* (set|clr)ssbsy (monitor|mwait)x encl. pconfig ptwrite getsec": "a later extension",
    "montmul xstore xcrypt.* xsha.*": "PadLock",
}
"""Unicorn runs some of these wrongly, and says nothing. `tzcnt` is let through: compilers use it as `rep bsf`."""

PRIVILEGED = (
    "hlt cli sti in out ins[bwd] outs[bwd] l[gil]dt ltr lmsw clts invd wbinvd invlpg invpcid (rd|wr)msr rdpmc swapgs"
    " sys(enter|exit.?|ret.?) syscall int iret[dq]? monitor mwait rsm ljmp lcall retfq?"
    " stgi clgi skinit invlpga wbnoinvd invept invvpid clac stac"
)
"""A far branch is not, but there is no other code segment to go to. `syscall` and `int` are unless they call Linux."""
