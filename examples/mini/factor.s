# A loop with two ways out: each number's least factor.
# lanewise minigpu --prog factor.s --in factor.in.hex --grid 2 --block 32 --dump 64:64
# Written from corpus.py by scripts/write_mini_examples.py.
    mul r0, ctaid, ntid
    add r1, r0, tid
    ld r2, [r1]
    li r3, 2
loop1:
    mul r4, r3, r3
    sle r5, r4, r2
    bz r5, done2
    rem r6, r2, r3
    seq r7, r6, 0
    bz r7, skip3
    mov r2, r3
    jmp done2
skip3:
    add r3, r3, 1
    jmp loop1
done2:
    st r2, [r1+64]
    exit
