# out[i] = table[index[i]], which scatters the loads.
# lanewise minigpu --prog gather.s --in gather.in.hex --grid 4 --block 32 --dump 256:128
# Written from corpus.py by scripts/write_mini_examples.py.
    mul r0, ctaid, ntid
    add r1, r0, tid
    ld r2, [r1]
    ld r3, [r2+128]
    st r3, [r1+256]
    exit
