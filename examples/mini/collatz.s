# A loop whose length depends on the data: the steps from each number down to 1.
# lanewise minigpu --prog collatz.s --in collatz.in.hex --grid 2 --block 32 --dump 64:64
# Written from corpus.py by scripts/write_mini_examples.py.
    mul r0, ctaid, ntid
    add r1, r0, tid
    ld r2, [r1]
    li r3, 0
loop1:
    sne r4, r2, 1
    bz r4, done2
    and r5, r2, 1
    bz r5, skip3
    mul r6, r2, 3
    add r2, r6, 1
    jmp join4
skip3:
    sra r2, r2, 1
join4:
    add r3, r3, 1
    jmp loop1
done2:
    st r3, [r1+64]
    exit
