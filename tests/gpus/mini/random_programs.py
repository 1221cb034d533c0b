"""Seeded random programs without races, so that they have one right result.

Global memory is INPUT words that are only read, and then OWN words for each thread. Shared memory is two rows of a word
for each thread. Between two barriers a thread writes its own word of one row, and reads any word of the other.
"""

from operator import add, and_, eq, floordiv, ge, lshift, lt, mod, mul, ne, or_, rshift, sub, xor

from lanewise import mini

INPUT, OWN = 32, 8
OPERATORS = [add, sub, mul, floordiv, mod, and_, or_, xor, lshift, rshift, lt, ge, eq, ne]
CONSTANTS = [0, 1, 2, 3, 7, -1, 31, 1000, -32768, 32768, 0x12345678, -(2**31)]
COMPUTING = ["add", "sub", "mul", "div", "rem", "and", "or", "xor", "shl", "shr", "sra", "min", "max"]
COMPUTING += ["seq", "sne", "slt", "sle", "sgt", "sge"]


def memory(random, threads):
    return [random.choice([*CONSTANTS, *range(-9, 9)]) for _ in range(INPUT)] + [0] * (OWN * threads)


def structured(random, block):
    k = mini.Builder("structured")
    own = (k.ctaid * k.ntid + k.tid) * OWN + INPUT
    variables = [k.value(k.tid), k.memory[(own >> 3) & INPUT - 1], k.value(k.ctaid)]

    def expression(row, depth=2):
        choice = random.random()
        if depth == 0 or choice < 0.2:
            return random.choice([*variables, k.tid])
        left = expression(row, depth - 1)
        if choice < 0.3:
            return k.memory[left & INPUT - 1]
        if choice < 0.4:
            return k.shared[(left & 255) % block + (1 - row) * block]
        return random.choice(OPERATORS)(left, random.choice(CONSTANTS) if choice < 0.7 else expression(row, depth - 1))

    def statements(row, depth, in_loop=False):
        kinds = ["set", "set", "store", "share", *["if", "if", "for"] * (depth > 0), *["break"] * in_loop]
        for kind in random.choices(kinds, k=random.randint(1, 3)):
            if kind == "set":
                random.choice(variables).set(expression(row))
            elif kind == "store":
                k.memory[own + random.randrange(3, OWN)] += expression(row)
            elif kind == "share":
                k.shared[k.tid + row * block] = expression(row)
            elif kind == "for":
                with k.for_(expression(row, 1) & 3, 3):
                    statements(row, depth - 1, in_loop=True)
            elif kind == "break":
                with k.if_(expression(row) & 1):
                    k.break_()
            else:
                with k.if_((expression(row) ^ k.tid) & random.choice([1, 2, 5])):
                    statements(row, depth - 1, in_loop)
                if random.random() < 0.6:
                    with k.else_():
                        statements(row, depth - 1, in_loop)

    k.shared[k.tid + block] = variables[1]
    k.barrier()
    with k.for_(k.ctaid & 1, 2):
        for row in (0, 1):
            statements(row, 3)
            k.barrier()
    for place, variable in enumerate(variables):
        k.memory[own + place] = variable
    return k.build()


def tangled(random, length=40):
    """Branches go anywhere, and name any reconvergence point. Each jump back uses up fuel."""
    lines = ["mul r8, ctaid, ntid", "add r8, r8, tid", f"and r9, r8, {INPUT - 1}", f"mul r8, r8, {OWN}", "li r10, 4"]
    lines += [f"ld r{number}, [r9]\nadd r9, r9, 5\nand r9, r9, {INPUT - 1}" for number in range(4)]
    for place in range(length):
        d, a, b = (f"r{random.randrange(4)}" for _ in range(3))
        forward = f"l{random.randint(place + 1, min(place + 9, length))}"
        join = random.choice(["", "", ", never", f", {forward}", f", l{random.randint(0, length)}"])
        test = f"xor r11, {a}, tid\nand r11, r11, {random.choice([1, 2, 6])}\n"
        choices = [
            *[f"{random.choice(COMPUTING)} {d}, {a}, {random.choice([b, 'tid', random.randint(-40, 40)])}"] * 5,
            f"li {d}, {random.choice(CONSTANTS)}",
            *[f"st {a}, [r8+{INPUT + random.randrange(OWN)}]"] * 2,
            *[f"{test}{random.choice(['bz', 'bnz'])} r11, {forward}{join}"] * 3,
            f"{test}sub r10, r10, 1\nmin r11, r11, r10\nsgt r11, r11, 0\nbnz r11, l{random.randint(0, place)}{join}",
            f"{test}bnz r11, {forward}{join}\n{random.choice(['exit', f'jmp l{min(place + 5, length)}'])}",
        ]
        lines.append(f"l{place}: {random.choice(choices)}")
    lines += [f"l{length}:", *(f"st r{number}, [r8+{INPUT + number}]" for number in range(4)), "exit"]
    return mini.assemble("\n".join(lines))
