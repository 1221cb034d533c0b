# Branches within branches: the days in a month, leap years included.
# lanewise minigpu --prog nested.s --in nested.in.hex --grid 2 --block 32 --dump 128:64
# Written from corpus.py by scripts/write_mini_examples.py.
    mul r0, ctaid, ntid
    add r1, r0, tid
    ld r2, [r1]
    ld r3, [r1+64]
    li r4, 28
    seq r5, r3, 2
    bz r5, skip1
    rem r6, r2, 4
    seq r7, r6, 0
    bz r7, skip2
    rem r8, r2, 100
    sne r9, r8, 0
    bz r9, skip3
    add r4, r4, 1
    jmp join4
skip3:
    rem r10, r2, 400
    seq r11, r10, 0
    bz r11, skip5
    add r4, r4, 1
skip5:
join4:
skip2:
skip1:
    sne r12, r3, 2
    bz r12, skip6
    slt r0, r3, 8
    bz r0, skip7
    and r5, r3, 1
    add r4, r5, 30
    jmp join8
skip7:
    and r6, r3, 1
    li r7, 31
    sub r4, r7, r6
join8:
skip6:
    st r4, [r1+128]
    exit
