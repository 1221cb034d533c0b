# Each CTA makes the running totals of 64 numbers, by doubling a distance.
# lanewise minigpu --prog scan.s --in scan.in.hex --grid 2 --block 64 --dump 128:128
# Written from corpus.py by scripts/write_mini_examples.py.
    mul r0, ctaid, ntid
    add r1, r0, tid
    ld r2, [r1]
    li r3, 1
loop1:
    slt r4, r3, ntid
    bz r4, done2
    sts r2, [tid]
    bar
    sge r5, tid, r3
    bz r5, skip3
    sub r6, tid, r3
    lds r7, [r6]
    add r2, r2, r7
skip3:
    bar
    shl r3, r3, 1
    jmp loop1
done2:
    st r2, [r1+128]
    exit
