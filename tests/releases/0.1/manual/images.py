import numpy as np

import lanewise

program = lanewise.compile("""
kernel void halve(read_only image2d_t from, sampler_t sampler, write_only image2d_t to)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, sampler, convert_float2(2 * at + 1)));
}
""")
large, small = np.full((32, 64, 4), 51, np.uint8), np.zeros((16, 32, 4), np.float32)
source, sampler = lanewise.Image(large, "RGBA", "UNORM_INT8"), lanewise.Sampler(filter="LINEAR")
lanewise.run(program["halve"], (32, 16), (8, 8), source, sampler, lanewise.Image(small))
assert np.allclose(small, 0.2)
