# Each CTA transposes a 32 x 32 matrix: directly, or through shared memory whose rows are 32 or 33 words apart.
# lanewise minigpu --prog transpose_padded.s --in transpose.in.hex --grid 1 --block 256 --dump 1024:1024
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
    mul r9, r3, 33
    add r10, r9, r0
    sts r8, [r10]
    add r3, r3, 8
    jmp loop1
done2:
    bar
    mov r11, r1
loop3:
    slt r12, r11, 32
    bz r12, done4
    mul r4, r0, 33
    add r5, r4, r11
    lds r6, [r5]
    shl r7, r11, 5
    add r9, r2, r7
    add r8, r9, r0
    st r6, [r8+1024]
    add r11, r11, 8
    jmp loop3
done4:
    exit
