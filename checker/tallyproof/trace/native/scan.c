/* The quick way through a trace's text.
 *
 * It takes only lines that are plainly events, and stops at any other. reader.py then decides what
 * that line means, so the format has one definition and one set of error messages. */
#include <string.h>

#include "machine.h"

enum { MAX_DIGITS = 15 }; /* well within the format's largest number */
enum Key { KEY_EVENT, KEY_CLIENT, KEY_STEP, KEY_OP, KEY_TO, KEY_COUNT, KEYS };

typedef struct { const char *start; size_t length; } Word;

static const char *const KEY_NAMES[KEYS] = {
    "\"event\"", "\"client\"", "\"step\"", "\"op\"", "\"to\"", "\"count\"",
};
static const char ACTION_NAMES[][16] = {TP_ACTION_NAMES};
enum { ACTIONS = sizeof ACTION_NAMES / sizeof *ACTION_NAMES };

/* The ways that JSON spells the clients' names, in a hash table with linear probing. */
typedef struct { int64_t offset, length, client; } Spelling;
typedef struct {
    int64_t spelling_count, slot_count; /* the latter a larger power of two */
    const char *text;
    const Spelling *spellings;
    int64_t *slots; /* all NONE until `names_index` */
} Names;

typedef struct { int64_t offset, lines, events, last_event_line; } Progress;

static int64_t *slot_of(const Names *names, Word word)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325); /* FNV-1a */
    for (size_t i = 0; i < word.length; i++)
        hash = (hash ^ (unsigned char)word.start[i]) * UINT64_C(0x100000001B3);
    for (hash ^= hash >> 32;; hash++) {
        int64_t *slot = &names->slots[hash & (uint64_t)(names->slot_count - 1)];
        if (*slot == NONE)
            return slot;
        const Spelling *known = &names->spellings[*slot];
        if ((size_t)known->length == word.length &&
            !memcmp(names->text + known->offset, word.start, word.length))
            return slot;
    }
}

void names_index(const Names *names)
{
    for (int64_t i = 0; i < names->spelling_count; i++) {
        const Spelling *known = &names->spellings[i];
        *slot_of(names, (Word){names->text + known->offset, (size_t)known->length}) = i;
    }
}

/* Every line ends in '\n', which none of the functions below moves past. */

static inline void skip_blanks(const char **at)
{
    while (**at == ' ' || **at == '\t' || **at == '\r')
        ++*at;
}

static inline bool take(const char **at, char wanted)
{
    if (**at != wanted)
        skip_blanks(at);
    if (**at != wanted)
        return false;
    ++*at;
    return true;
}

/* A string, with its escapes left as they are. */
static bool take_string(const char **at, Word *word)
{
    if (!take(at, '"'))
        return false;
    const char *end = *at;
    for (; *end != '"'; end++) {
        if (*end == '\\')
            end++;
        if (*end == '\n')
            return false;
    }
    *word = (Word){*at, (size_t)(end - *at)};
    *at = end + 1;
    return true;
}

static int64_t take_action(const char **at)
{
    Word word;
    if (take_string(at, &word) && word.length < sizeof *ACTION_NAMES)
        for (int i = 0; i < ACTIONS; i++)
            if (*ACTION_NAMES[i] == *word.start && strlen(ACTION_NAMES[i]) == word.length &&
                !memcmp(ACTION_NAMES[i], word.start, word.length))
                return i;
    return NONE;
}

/* Keys mostly come in their usual order, so those after `previous` are tried first. */
static int64_t take_key(const char **at, int64_t previous)
{
    skip_blanks(at);
    for (int64_t i = 1; i <= KEYS; i++) {
        int64_t key = (previous + i) % KEYS;
        const char *wanted = KEY_NAMES[key], *end = *at;
        while (*wanted && *wanted == *end)
            wanted++, end++;
        if (!*wanted) {
            *at = end;
            return key;
        }
    }
    return NONE;
}

static int64_t take_client(const char **at, const Names *names)
{
    Word word;
    int64_t index = take_string(at, &word) ? *slot_of(names, word) : NONE;
    return index == NONE ? NONE : names->spellings[index].client;
}

static int64_t take_number(const char **at)
{
    skip_blanks(at);
    const char *start = *at;
    int64_t value = 0;
    for (; **at >= '0' && **at <= '9'; ++*at) {
        if (*at - start == MAX_DIGITS || (*at > start && *start == '0'))
            return NONE;
        value = 10 * value + (**at - '0');
    }
    return *at > start ? value : NONE;
}

static bool take_event(const char **at, const Names *names, Event *event)
{
    int64_t values[KEYS] = {NONE, NONE, NONE, NONE, NONE, NONE}, key = NONE;
    if (!take(at, '{'))
        return false;
    do {
        key = take_key(at, key);
        if (key == NONE || values[key] != NONE || !take(at, ':'))
            return false;
        if (key == KEY_EVENT)
            values[key] = take_action(at);
        else if (key == KEY_CLIENT || key == KEY_TO)
            values[key] = take_client(at, names);
        else
            values[key] = take_number(at);
        if (values[key] == NONE)
            return false;
    } while (take(at, ','));
    *event = (Event){values[KEY_EVENT], values[KEY_CLIENT], values[KEY_STEP], values[KEY_OP],
                     values[KEY_TO], values[KEY_COUNT] == NONE ? 1 : values[KEY_COUNT]};
    return take(at, '}');
}

static bool well_formed(const Event *e)
{
    return e->action != NONE && e->client != NONE && e->step != NONE && e->op != NONE &&
           (e->to != NONE) == (e->action >= TP_DO_FETCH && e->action <= TP_DO_POP) &&
           (e->action == TP_DO_CHOOSE || (e->action <= TP_DO_POP ? e->count >= 1 : e->count == 1));
}

/* Apply the lines from `progress->offset` on; `text` ends in '\n'. Stop at its end, or at the start
 * of a line that is refused or is not plainly an event. */
Reason scan(Machine *m, const Names *names, const char *text, int64_t length, Progress *progress)
{
    while (progress->offset < length) {
        const char *at = text + progress->offset;
        if (!take(&at, '\n')) {
            Event event;
            if (!take_event(&at, names, &event) || !take(&at, '\n') || !well_formed(&event))
                break;
            Reason reason = machine_apply(m, &event);
            if (reason)
                return reason;
            progress->events++;
            progress->last_event_line = progress->lines + 1;
        }
        progress->lines++;
        progress->offset = at - text;
    }
    return FINE;
}
