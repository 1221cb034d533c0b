// The textbook product of two matrices: floating point, and a walk down columns.
enum { N = 96 };

static double a[N][N], b[N][N], c[N][N];

unsigned work(int rounds) {
    unsigned sum = 0;
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++) {
                a[i][j] = (i + j + round) % 7 + 0.25;
                b[i][j] = (i * j) % 5 + 0.5;
            }
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++) {
                double product = 0;
                for (int k = 0; k < N; k++) product += a[i][k] * b[k][j];
                c[i][j] = product;
            }
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++) sum = sum * 31 + (unsigned)c[i][j];
    }
    return sum;
}
