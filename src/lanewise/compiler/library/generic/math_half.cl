// The half_ functions, which may be 8192 ulp out. A target whose native_ functions are coarser overrides this file.

#pragma each name in exp exp2 exp10 log log2 log10 recip rsqrt sqrt
ELEMENTWISE float half_$name(float x) { return native_$name(x); }
#pragma end

// The bound is relative, so these need a true reduction near their roots.
#pragma each name in sin cos tan
LOOPED float half_$name(float x) { return $name(x); }
#pragma end

ELEMENTWISE float half_divide(float x, float y) { return x / y; }
LOOPED float half_powr(float x, float y) { return powr(x, y); }
