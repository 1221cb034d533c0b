# Each thread adds its index to four words. It needs no input, and shows how warps hide latency.
# lanewise minigpu --prog stream.s --grid 32 --block 32 --dump 0:4096
# Written from corpus.py by scripts/write_mini_examples.py.
    mul r0, ctaid, ntid
    add r1, r0, tid
    mov r2, r1
loop1:
    slt r3, r2, 4096
    bz r3, done2
    ld r4, [r2]
    add r4, r4, r1
    st r4, [r2]
    add r2, r2, 1024
    jmp loop1
done2:
    exit
