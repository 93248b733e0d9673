/* What an accumulating write does to memory. Under threads each element's addition is atomic. */
#include <string.h>

#include "tp_runtime.h"

_Static_assert(sizeof(TP_SHARED uint32_t) == 4 && sizeof(float) == 4, "elements of 4 bytes");
_Static_assert(sizeof(TP_SHARED uint64_t) == 8 && sizeof(double) == 8, "elements of 8 bytes");

/* True once `*word` has gone from `*seen` to `next`. Otherwise `*seen` is what it holds now. */
#ifdef TP_THREADS
#define EXCHANGE(word, seen, next) atomic_compare_exchange_weak(word, seen, next)
#else
#define EXCHANGE(word, seen, next) (*(word) = (next), true)
#endif

/* `word` is the unsigned integer that is as wide as `number`. */
#define DEFINE_ADDITION(name, number, word)                                                        \
    static void name(unsigned char *sums, const unsigned char *terms, uint64_t bytes)              \
    {                                                                                              \
        for (uint64_t at = 0; at < bytes; at += sizeof(word)) {                                    \
            TP_SHARED word *stored = (TP_SHARED word *)(void *)(sums + at);                        \
            word seen = *stored, next;                                                             \
            number sum, term;                                                                      \
            memcpy(&term, terms + at, sizeof term);                                                \
            do {                                                                                   \
                memcpy(&sum, &seen, sizeof sum);                                                   \
                sum += term;                                                                       \
                memcpy(&next, &sum, sizeof next);                                                  \
            } while (!EXCHANGE(stored, &seen, next));                                              \
        }                                                                                          \
    }

DEFINE_ADDITION(add_int32, uint32_t, uint32_t)
DEFINE_ADDITION(add_int64, uint64_t, uint64_t)
DEFINE_ADDITION(add_float32, float, uint32_t)
DEFINE_ADDITION(add_float64, double, uint64_t)

void tp_add(tp_element element, unsigned char *sums, const unsigned char *terms, uint64_t bytes)
{
    switch (element) {
    case TP_INT32:
        add_int32(sums, terms, bytes);
        break;
    case TP_INT64:
        add_int64(sums, terms, bytes);
        break;
    case TP_FLOAT32:
        add_float32(sums, terms, bytes);
        break;
    case TP_FLOAT64:
        add_float64(sums, terms, bytes);
        break;
    }
}

unsigned tp_element_bytes(tp_element element)
{
    switch (element) {
    case TP_INT64:
    case TP_FLOAT64:
        return 8;
    case TP_INT32:
    case TP_FLOAT32:
        break;
    }
    return 4;
}
