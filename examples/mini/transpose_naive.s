# Each CTA transposes a 32 x 32 matrix: directly, or through shared memory whose rows are 32 or 33 words apart.
# lanewise minigpu --prog transpose_naive.s --in transpose.in.hex --grid 1 --block 256 --dump 1024:1024
# Written from corpus.py by scripts/write_mini_examples.py.
    and r0, tid, 31
    sra r1, tid, 5
    shl r2, ctaid, 10
    mov r3, r1
loop1:
    slt r4, r3, 32
    bz r4, done2
    shl r5, r3, 5
    add r6, r2, r5
    add r7, r6, r0
    ld r8, [r7]
    shl r9, r0, 5
    add r10, r2, r9
    add r11, r10, r3
    st r8, [r11+1024]
    add r3, r3, 8
    jmp loop1
done2:
    exit
