// A thread of the CPU device's pool. system/cpu/pool.py answers its system call.

typedef struct Worker {
    struct Worker *self; // The fs register points here, and x86-64 finds thread-local variables through this.
    unsigned long call;
    char *local, *frames;
    // Each answer fills these in.
    void (*run)(const void *launch, unsigned long first, unsigned long end, char *local, char *frames);
    const void *launch;
    unsigned long first, end;
} Worker;

void work(Worker *worker)
{
    for (;;) {
        unsigned long call = worker->call;
        __asm__ volatile("syscall" : "+a"(call) : : "rcx", "r11", "memory");
        worker->run(worker->launch, worker->first, worker->end, worker->local, worker->frames);
    }
}
