/* OpenMP's routines for a program whose directives are ignored, so that every team has one thread. */
#pragma once

#include <stddef.h>
#include <sys/time.h>

typedef struct { int is_set; } omp_lock_t;
typedef struct { int depth; } omp_nest_lock_t;
typedef enum { omp_sched_static = 1, omp_sched_dynamic, omp_sched_guided, omp_sched_auto } omp_sched_t;

static inline int omp_get_num_threads(void) { return 1; }
static inline int omp_get_max_threads(void) { return 1; }
static inline int omp_get_thread_limit(void) { return 1; }
static inline int omp_get_num_procs(void) { return 1; }
static inline int omp_get_num_teams(void) { return 1; }
static inline int omp_get_thread_num(void) { return 0; }
static inline int omp_get_team_num(void) { return 0; }
static inline int omp_in_parallel(void) { return 0; }
static inline int omp_get_level(void) { return 0; }
static inline int omp_get_active_level(void) { return 0; }
static inline int omp_get_max_active_levels(void) { return 0; }
static inline int omp_get_dynamic(void) { return 0; }
static inline int omp_get_nested(void) { return 0; }
static inline int omp_get_num_devices(void) { return 0; }
static inline int omp_is_initial_device(void) { return 1; }

static inline void omp_set_num_threads(int count) { (void)count; }
static inline void omp_set_dynamic(int is_on) { (void)is_on; }
static inline void omp_set_nested(int is_on) { (void)is_on; }
static inline void omp_set_max_active_levels(int count) { (void)count; }
static inline void omp_set_schedule(omp_sched_t kind, int chunk) { (void)kind, (void)chunk; }

static inline void omp_init_lock(omp_lock_t *lock) { lock->is_set = 0; }
static inline void omp_destroy_lock(omp_lock_t *lock) { (void)lock; }
static inline int omp_test_lock(omp_lock_t *lock) { return !__atomic_exchange_n(&lock->is_set, 1, __ATOMIC_ACQUIRE); }
static inline void omp_set_lock(omp_lock_t *lock) { while (!omp_test_lock(lock)) {} }
static inline void omp_unset_lock(omp_lock_t *lock) { __atomic_store_n(&lock->is_set, 0, __ATOMIC_RELEASE); }

static inline void omp_init_nest_lock(omp_nest_lock_t *lock) { lock->depth = 0; }
static inline void omp_destroy_nest_lock(omp_nest_lock_t *lock) { (void)lock; }
static inline int omp_test_nest_lock(omp_nest_lock_t *lock) { return ++lock->depth; }
static inline void omp_set_nest_lock(omp_nest_lock_t *lock) { ++lock->depth; }
static inline void omp_unset_nest_lock(omp_nest_lock_t *lock) { --lock->depth; }

static inline double omp_get_wtick(void) { return 1e-6; }
static inline double omp_get_wtime(void)
{
    struct timeval now;
    gettimeofday(&now, NULL);
    return (double)now.tv_sec + 1e-6 * (double)now.tv_usec;
}
