# The product of two square matrices. Each CTA makes an 8 x 8 tile of it from tiles in shared memory.
# lanewise minigpu --prog matmul.s --in matmul.in.hex --grid 4 --block 64 --dump 512:256
# Written from corpus.py by scripts/write_mini_examples.py.
    and r0, tid, 7
    sra r1, tid, 3
    div r2, ctaid, 2
    mul r3, r2, 8
    add r4, r3, r1
    mul r5, r4, 16
    rem r6, ctaid, 2
    mul r7, r6, 8
    add r8, r7, r0
    li r9, 0
    shl r10, r1, 3
    li r11, 0
loop1:
    slt r12, r11, 16
    bz r12, done2
    add r2, r5, r11
    add r3, r2, r0
    ld r4, [r3]
    sts r4, [tid]
    add r6, r11, r1
    mul r7, r6, 16
    add r12, r7, r8
    ld r2, [r12+256]
    sts r2, [tid+64]
    bar
    lds r3, [r10]
    lds r4, [r0+64]
    mul r6, r3, r4
    add r9, r9, r6
    lds r7, [r10+1]
    lds r12, [r0+72]
    mul r2, r7, r12
    add r9, r9, r2
    lds r3, [r10+2]
    lds r4, [r0+80]
    mul r6, r3, r4
    add r9, r9, r6
    lds r7, [r10+3]
    lds r12, [r0+88]
    mul r2, r7, r12
    add r9, r9, r2
    lds r3, [r10+4]
    lds r4, [r0+96]
    mul r6, r3, r4
    add r9, r9, r6
    lds r7, [r10+5]
    lds r12, [r0+104]
    mul r2, r7, r12
    add r9, r9, r2
    lds r3, [r10+6]
    lds r4, [r0+112]
    mul r6, r3, r4
    add r9, r9, r6
    lds r7, [r10+7]
    lds r12, [r0+120]
    mul r2, r7, r12
    add r9, r9, r2
    bar
    add r11, r11, 8
    jmp loop1
done2:
    add r3, r5, r8
    st r9, [r3+512]
    exit
