# c[i] = a[i] + b[i].
# lanewise minigpu --prog vecadd.s --in vecadd.in.hex --grid 4 --block 32 --dump 256:128
# Written from corpus.py by scripts/write_mini_examples.py.
    mul r0, ctaid, ntid
    add r1, r0, tid
    ld r2, [r1]
    ld r3, [r1+128]
    add r4, r2, r3
    st r4, [r1+256]
    exit
