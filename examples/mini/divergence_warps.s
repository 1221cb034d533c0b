# Half of the threads take one loop and half another. They alternate from lane to lane, or from warp to warp.
# lanewise minigpu --prog divergence_warps.s --grid 8 --block 32 --dump 0:256
# Written from corpus.py by scripts/write_mini_examples.py.
    mul r0, ctaid, ntid
    add r1, r0, tid
    mov r2, r1
    and r3, r1, 32
    bz r3, skip1
    li r4, 0
loop2:
    slt r5, r4, 16
    bz r5, done3
    shl r6, r2, 1
    add r2, r6, 1
    add r4, r4, 1
    jmp loop2
done3:
    jmp join4
skip1:
    li r7, 0
loop5:
    slt r8, r7, 16
    bz r8, done6
    shl r9, r2, 1
    sub r2, r9, 1
    add r7, r7, 1
    jmp loop5
done6:
join4:
    st r2, [r1]
    exit
