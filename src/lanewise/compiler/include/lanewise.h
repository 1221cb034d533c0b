// Lets a kernel run a sample of a loop's iterations under Lanewise, which scales the time and the counters back up.
// On any other OpenCL platform this file does nothing: the level is SAMPLING_NO, and every loop runs in full.
//
//     int sample = sampledIterations(SAMPLING_LOW, n);
//     setSamplingFactor("bodies", (float)n / sample);
//     for (int j = 0; j < sample; j++) ...
#ifndef LANEWISE_H
#define LANEWISE_H

#define SAMPLING_NO 0
#define SAMPLING_LOW 1
#define SAMPLING_MED 2
#define SAMPLING_HIGH 3
#define SAMPLING_VERY_HIGH 4

#ifdef __LANEWISE__

// Programs' binaries call these by name.
void __lanewise_mark(constant char *label, float factor);
int __lanewise_level(void);
int __lanewise_num(void);

// Each iteration of the next loop stands for `factor` of them. The label is a string literal.
#define setSamplingFactor(label, factor) __lanewise_mark(label, factor)
// --sample-level
#define getSamplingLevel() __lanewise_level()
// --sample-num
#define getSamplingNum() __lanewise_num()

#else

#define setSamplingFactor(label, factor) ((void)sizeof(factor))
#define getSamplingLevel() SAMPLING_NO
#define getSamplingNum() 1

#endif

// How many of `total` iterations to run, in a loop that is sampled from this level up.
#define sampledIterations(level, total) \
    (getSamplingLevel() >= (level) && (total) > getSamplingNum() ? getSamplingNum() : (total))

#endif
