# Each CTA sums 64 numbers, as a tree in shared memory.
# lanewise minigpu --prog reduce.s --in reduce.in.hex --grid 2 --block 64 --dump 128:2
# Written from corpus.py by scripts/write_mini_examples.py.
    mul r0, ctaid, ntid
    add r1, r0, tid
    ld r2, [r1]
    sts r2, [tid]
    sra r3, ntid, 1
loop1:
    bz r3, done2
    bar
    slt r4, tid, r3
    bz r4, skip3
    lds r5, [tid]
    add r6, tid, r3
    lds r7, [r6]
    add r5, r5, r7
    sts r5, [tid]
skip3:
    sra r3, r3, 1
    jmp loop1
done2:
    seq r8, tid, 0
    bz r8, skip4
    lds r9, [tid]
    st r9, [ctaid+128]
skip4:
    exit
