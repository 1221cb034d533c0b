# Reverses the first ntid words of global memory, through shared memory.
        ld r1, [tid]
        sts r1, [tid]
        sub r2, ntid, tid
        lds r3, [r2-1]
        st r3, [tid]
        exit
