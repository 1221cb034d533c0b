# Each thread takes its right-hand neighbour's word through shared memory. Odd threads add 100000 to it.
        ld r2, [tid]
        STS r2, [tid]       ; letter case does not matter
        bar
        add r3, tid, 1
        rem r3, r3, ntid
        lds r4, [r3]
        and r1, tid, 1
        bz r1, even         // reconverges at store
        li r5, 100000
        add r4, r4, r5
        jmp store
even:   mov r4, r4
store:  st r4, [tid+0x10]
        exit
