// Counts primes by trial division. Most numbers fail at once, but a wavefront goes on for as long as any of its 64
// is a prime, and the GPU has no instruction that divides. So a few cores are worth as much as all compute units.
kernel void primes(global uint *count)
{
    uint n = get_global_id(0), divisor = 3;
    if (n < 2 || (n > 2 && n % 2 == 0))
        return;
    while (divisor * divisor <= n && n % divisor)
        divisor += 2;
    if (divisor * divisor > n)
        atomic_inc(count);
}
