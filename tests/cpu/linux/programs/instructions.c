/* Runs single x86 instructions from many states. tests/guest/engine/comparing.py writes the file that it is given.
   For each case it prints a hash of all that the runs left, and their signals; with a second argument, every state. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAGE = 4096, DATA = 0x20000000, STACK = 0x30000000, CODE = 0x40000000, SLOT = 32, POOL = 1024, KINDS = 4 };
enum { WORD = sizeof(long), REGISTERS = 2 * WORD, STACK_BYTES = 128, FLAGS = 0xCD5 };
enum { UNMASKED = 1, JUMPS = 2, LOADS_CONTROL = 4, POPS_FLAGS = 8 };

typedef struct { uint64_t low, high; } Vector;
typedef struct {
  uint8_t code[20];
  uint32_t size, seed, runs, options, address, before, after, flags, pointers, small, count, hidden, hidden_end;
} Case;
typedef struct { uint64_t integers[POOL]; Vector vectors[KINDS][POOL], extended[POOL]; Case cases[]; } Input;

struct {
  uint16_t control, status, tags, unused[9];
  uint32_t mxcsr, mxcsr_mask;
  Vector x87[8], xmm[16], reserved[6];
} floats __attribute__((aligned(16)));
unsigned long registers[REGISTERS], flags, target, own_stack, outcome;
uint32_t usual_mxcsr = 0x1F80;
void run(void), back(void);

#ifdef __x86_64__
#define EACH ".set at, registers; .irp name, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15;"
#define NEXT "; .set at, at + 8; .endr;"
#define SP "%rsp"
#define PC REG_RIP
#else
#define EACH ".set at, registers; .irp name, eax,ecx,edx,ebx,esp,ebp,esi,edi;"
#define NEXT "; .set at, at + 4; .endr;"
#define SP "%esp"
#define PC REG_EIP
#endif
asm(".text; run:" EACH ".ifnc %\\name," SP "; push %\\name; .endif" NEXT
    "mov " SP ", own_stack; fxrstor floats; push flags; popf;" EACH "mov at, %\\name" NEXT "jmp *target;"
    "back:" EACH "mov %\\name, at" NEXT "mov own_stack, " SP "; pushf; pop flags; cld;"
    "fxsave floats; fninit; ldmxcsr usual_mxcsr;"
#ifdef __x86_64__
    ".irp name, r15,r14,r13,r12,r11,r10,r9,r8,rdi,rsi,rbp,rbx,rdx,rcx,rax; pop %\\name; .endr; ret"
#else
    ".irp name, edi,esi,ebp,ebx,edx,ecx,eax; pop %\\name; .endr; ret"
#endif
);

static void caught(int signal, siginfo_t *info, void *context) {
  greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[PC];
  outcome = signal | info->si_code << 8 | (*pc - target) << 16;
  *pc = (greg_t)back;
}

static uint32_t seed;
static uint32_t below(uint32_t limit) { return ((seed = seed * 1664525 + 1013904223) >> 8) % limit; }

static void prepare(const Input *input, const Case *c, uint32_t number) {
  const Vector *vectors = input->vectors[number % KINDS];
  uint64_t few[4]; /* so that operands are often equal */
  for (int n = 0; n < 4; n++) few[n] = c->options & JUMPS ? target + c->size : input->integers[below(POOL)];
  for (int n = 0; n < REGISTERS; n++) {
    registers[n] = c->small >> n & 1 ? (long)below(20) - (n == 1 ? 0 : 4) : few[below(4)];
    if (c->pointers >> n & 1) registers[n] = c->address + (n == 6 ? -8 * (number % 4) : 0);
    floats.xmm[n] = vectors[below(POOL)];
  }
  registers[4] = STACK + STACK_BYTES / 2;
  if (c->count < 256) registers[1] = registers[1] & ~255ul | c->count;
  for (int n = 0; n < STACK_BYTES / WORD; n++)
    ((long *)STACK)[n] = c->options & POPS_FLAGS ? few[n % 4] & FLAGS | 0x202 : few[n % 4];

  char *operand = (char *)(long)c->address;
  for (int at = -c->before; at < (int)c->after; at += 16) {
    Vector value = number % 8 == 7 ? input->extended[below(POOL)] : vectors[below(POOL)];
    if (!at && number % 16 == 6) value.low = registers[0], value.high = registers[2];
    if (!at && number % 16 == 14) value.low = (uint32_t)registers[0] | (uint64_t)registers[2] << 32;
    if (!at && (number % 8 == 2 || c->options & JUMPS)) value.low = few[0], value.high = few[1];
    if (c->options & LOADS_CONTROL) { /* Bit 17 of MXCSR is AMD's own. */
      uint64_t kept = number % 8 ? ~0xFFFF0000ull : ~0x20000ull;
      value.low &= kept, value.high &= kept;
    }
    if (c->after - at >= 16) memcpy(operand + at, &value, 16);
    else for (int n = 0; n < c->after - at; n++) operand[at + n] = ((char *)&value)[n];
  }

  flags = below(0x1000) & FLAGS | 0x202;
  int top = below(8), is_usual = !below(3), unmasked = c->options & UNMASKED ? below(64) : 0;
  floats.control = (is_usual ? 0x37F : 0x7F | "\0\2\3"[below(3)] << 8 | below(4) << 10) & ~unmasked;
  floats.status = top << 11 | below(0x8000) & 0x4700 | (below(4) ? 0 : below(64) & ~unmasked);
  floats.tags = below(8) ? 0x7F7F << top >> 8 & 255 : below(256);
  floats.mxcsr = (0x1F80 | (is_usual ? 0 : below(0x10000) & 0xE040) | (below(4) ? 0 : below(64))) & ~(unmasked << 7);
  for (int n = 0; n < 8; n++) {
    floats.x87[n] = input->extended[below(POOL)];
    if (number % 8 == 2) floats.x87[n].low = vectors[below(POOL)].low; /* for MMX */
  }
}

static uint64_t hash;
static int is_verbose;
static void note(const char *name, const void *start, int size) {
  const uint8_t *bytes = start;
  int at = 0;
  for (uint64_t word; at + 8 <= size; at += 8) memcpy(&word, bytes + at, 8), hash = (hash ^ hash >> 29 ^ word) * 0x100000001B3;
  for (; at < size; at++) hash = (hash ^ bytes[at]) * 0x100000001B3;
  if (!is_verbose) return;
  printf(" %s=", name);
  while (size--) printf("%02x", bytes[size]);
}

static void note_state(const Case *c) {
  char *operand = (char *)(long)c->address;
  note("signal", &outcome, 4), note("flags", &flags, 2), note("x87", &floats, 5), note("mxcsr", &floats.mxcsr, 4);
  for (int n = 0; n < REGISTERS; n++) note("r", registers + n, WORD);
  for (int n = 0; n < REGISTERS; n++) note("xmm", floats.xmm + n, 16);
  for (int n = 0; n < 8; n++) note("st", floats.x87 + n, 10);
  note("below", operand - c->before, c->before), note("memory", operand, c->after), note("stack", (void *)STACK, STACK_BYTES);
}

static void *map(long address, long size, int protection) {
  return mmap((void *)address, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

int main(int count, char **words) {
  int file = open(words[1], O_RDONLY), size = lseek(file, 0, SEEK_END), cases = (size - sizeof(Input)) / sizeof(Case);
  const Input *input = mmap(0, size, PROT_READ, MAP_PRIVATE, file, 0);
  static char signal_stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, 0);
  for (int signal = SIGILL; signal <= SIGSEGV; signal++)
    sigaction(signal, &(struct sigaction){.sa_sigaction = caught, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
  is_verbose = count > 2;

  /* Each page of data is a mapping of its own, so that they need not be neighbours in a simulator. */
  map(DATA, PAGE, PROT_READ | PROT_WRITE), map(STACK, PAGE, PROT_READ | PROT_WRITE);
  map(DATA + PAGE, PAGE, PROT_READ | PROT_WRITE), map(DATA + 2 * PAGE, PAGE, PROT_NONE);
  memset(map(DATA - PAGE, PAGE, PROT_READ | PROT_WRITE), 0x85, PAGE), mprotect((void *)DATA - PAGE, PAGE, PROT_READ);
  uint8_t *code = map(CODE, cases * SLOT, PROT_READ | PROT_WRITE);
  for (int n = 0; n < cases; n++) {
    uint8_t *end = mempcpy(code + n * SLOT, input->cases[n].code, input->cases[n].size);
    *end = 0xE9, *(int32_t *)(end + 1) = (uint8_t *)back - (end + 5);
  }
  mprotect(code, cases * SLOT, PROT_READ | PROT_EXEC);

  for (int n = 0; n < cases; n++) {
    const Case *c = input->cases + n;
    uint32_t signals = 0;
    target = CODE + n * SLOT, seed = c->seed, hash = 0;
    for (uint32_t number = c->seed % 16; number < c->seed % 16 + c->runs; number++) {
      prepare(input, c, number), outcome = 0;
      if (is_verbose) note_state(c), printf("\n");
      run();
      signals |= 1 << (outcome & 31), flags &= c->flags;
      int is_out_of_range = (outcome & 255) == SIGFPE && floats.mxcsr & ~floats.mxcsr >> 7 & 0x18;
      if (is_out_of_range) floats.mxcsr &= ~0x20; /* We flag every trapped overflow and underflow as inexact. */
      for (uint32_t at = c->hidden; at < c->hidden_end && at < c->after; at++) ((char *)(long)c->address)[at] = 0;
      note_state(c);
      if (is_verbose) printf("\n");
    }
    if (!is_verbose) fwrite(&hash, 8, 1, stdout), fwrite(&signals, 4, 1, stdout);
  }
}
