#include "hardware/cache.h"

#include <string.h>

#include "ram.h"

/* CPUACTLR_EL1 as it is at reset. */
#define MISSES_BEFORE_PREFETCH 3
#define LINES_BEFORE_STREAMING 3

#define LINES_A_PAGE 64

enum source { FROM_L2, FROM_DRAM, FROM_CORE, SOURCES };

struct line *lines;
uint32_t *fetchers;
uint8_t *l2_ways;

static struct cache *caches[MAX_CORES];
static struct sets l2;
static time_ps latency[SOURCES];
static time_ps interval[SOURCES]; /* between the lines of a stream */
static time_ps fetch_cost;
static time_ps maintenance_cost;
static time_ps write_back_cost;
static bool sharing_races; /* nobody has said which memory cores use at once */

static struct sets sized(const char *name, uint32_t ways) {
    return sets_of((uint64_t)setting(name) * 1024 / LINE_SIZE, ways);
}

void caches_init(void) {
    size_t count = ram_size / LINE_SIZE + KERNEL_MODEL_LINES;
    lines = allocate_lazily(count * sizeof *lines);
    fetchers = allocate_lazily(count * sizeof *fetchers);
    l2_ways = allocate_lazily(count);
    sharing_races = setting_or("sharing_races", 0) != 0;
    l2 = sized("l2_kib", L2_WAYS);
}

void caches_read_costs(void) {
    latency[FROM_L2] = setting_cycles("l2_cycles");
    latency[FROM_CORE] = setting_cycles("shared_line_cycles");
    latency[FROM_DRAM] = setting_cycles("dram_cycles");
    for (int source = 0; source < SOURCES; source++) {
        interval[source] = (time_ps)((double)latency[source] * setting("streamed_fraction"));
    }
    fetch_cost = setting_cycles("fetch_cycles");
    maintenance_cost = setting_cycles("cache_op_cycles");
    write_back_cost = setting_cycles("write_back_cycles");
    stores_read_costs();
    for (unsigned i = 0; i < MAX_CORES && caches[i]; i++) {
        caches[i]->is_unusual = !l2.mask || !caches[i]->data.mask || !store_slots;
    }
}

void cache_init(struct cache *cache, unsigned core, struct counts *counts) {
    *cache = (struct cache){.bit = 1U << core,
                            .number = core + 1,
                            .is_unusual = true, /* until its costs are known */
                            .data = sized("l1_kib", L1D_WAYS),
                            .code = sized("l1i_kib", L1I_WAYS),
                            .counts = counts};
    caches[core] = cache;
}

void cache_forget_times(struct cache *cache) {
    memset(cache->streams, 0, sizeof cache->streams);
    cache->stores = (struct stores){0};
}

void caches_release(size_t first, size_t count) {
    for (struct line *line = &lines[first]; line < &lines[first + count]; line++) {
        if (line->written) {
            line->written = is_dirty(line);
        }
    }
    release_zeros(&lines[first], count * sizeof *lines);
    release_zeros(&l2_ways[first], count);
}

void mark_raced(uint64_t ram_offset, size_t size) {
    struct line *region = &lines[ram_offset >> LINE_BITS];
    if (!(region->watched & RACED)) {
        for (size_t i = 0; i < size / LINE_SIZE; i++) {
            region[i].watched |= RACED;
        }
    }
}

struct line *cache_line_in(const struct cache *cache, bool in_l2, size_t place) {
    const struct sets *sets = in_l2 ? &l2 : &cache->data;
    if (place < (size_t)sets->count * sets->ways &&
        sets->filled[place / sets->ways] >> place % sets->ways & 1) {
        return &lines[sets->places[place]];
    }
    return in_l2 ? NULL : cache->merging;
}

/* Below, `simply` is a constant that says what cache_misses_simply() has found. */

INLINE void put_in_l2(uint32_t number, bool simply) {
    uint8_t *ways = l2_ways;
    if (!ways[number]) {
        struct insertion done = sets_insert(&l2, L2_WAYS, set_for(&l2, number, simply), number);
        ways[number] = done.way + 1;
        if (done.evicts) {
            ways[done.evicted] = 0;
        }
    }
}

INLINE void take_from_l2(uint32_t number, bool simply) {
    l2.filled[set_for(&l2, number, simply)] ^= 1U << l2_ways[number] >> 1;
    l2_ways[number] = 0;
}

INLINE void take_from_l1s(struct line *line, uint32_t core_bits) {
    for (uint32_t left = line->holders & core_bits; left; left &= left - 1) {
        struct cache *holder = caches[__builtin_ctz(left)];
        if (holder->merging == line) {
            holder->merging = NULL;
        } else {
            sets_remove(&holder->data, L1D_WAYS, line - lines);
        }
    }
    line->holders &= ~core_bits;
}

/* Data enters the L2 when it leaves an L1. */
INLINE void fill(struct cache *cache, struct line *line, bool is_streamed, bool simply) {
    struct line *all = lines;
    uint32_t number = line - all;
    struct insertion done;
    line->holders = cache->bit | (simply ? 0 : line->holders);
    if (is_streamed) {
        done = (struct insertion){.evicts = cache->merging,
                                  .evicted = cache->merging ? cache->merging - all : 0};
        cache->merging = line;
    } else {
        done = sets_insert(&cache->data, L1D_WAYS, set_for(&cache->data, number, simply), number);
    }
    if (done.evicts) {
        all[done.evicted].holders ^= cache->bit;
        all[done.evicted].writer = 0;
        put_in_l2(done.evicted, simply);
    }
}

/* The one that this line continues, or else a new one in place of the stalest. */
INLINE struct stream *stream_of(struct cache *cache, const struct line *line) {
    struct stream *streams = cache->streams;
    for (size_t i = 0; i < COUNT(cache->streams); i++) {
        if (streams[i].latest == line - 1) {
            streams[i].latest = line;
            streams[i].misses++;
            return &streams[i];
        }
    }
    struct stream *stalest = streams;
    time_ps earliest = stalest->filled_at;
    for (size_t i = 1; i < COUNT(cache->streams); i++) {
        stalest = EITHER(streams[i].filled_at < earliest, &streams[i], stalest);
        earliest = min(earliest, streams[i].filled_at);
    }
    *stalest = (struct stream){.latest = line, .misses = 1};
    return stalest;
}

/* Returns when the core goes on. */
INLINE time_ps bring(struct cache *cache, struct line *line, enum source source, bool write,
                     time_ps now, bool simply) {
    now = write ? stores_room_at(&cache->stores, now) : now;
    struct stream *stream = stream_of(cache, line);
    bool is_streamed = false;
    if (write && stream->whole_writes >= LINES_BEFORE_STREAMING) {
        is_streamed = true;
    } else {
        stream->whole_writes = write && now < stream->filled_at ? stream->whole_writes + 1 : 0;
        is_streamed = stream->whole_writes >= LINES_BEFORE_STREAMING;
    }
    if (is_streamed && source == FROM_DRAM) { /* its old bytes aren't needed */
        source = FROM_L2;
    }
    bool is_absent = simply || !(line->holders & cache->bit);
    if (stream->misses > MISSES_BEFORE_PREFETCH) {
        stream->filled_at = max(now, stream->filled_at + interval[source]);
    } else {
        stream->filled_at = now + latency[source];
        cache->counts->of[L1D_MISSES] += is_absent;
    }
    __builtin_assume(!simply || store_slots);
    now = write ? stores_add(&cache->stores, now, stream->filled_at) : stream->filled_at;
    if (is_absent) {
        fill(cache, line, is_streamed, simply);
    }
    return now;
}

INLINE time_ps miss(struct cache *cache, struct line *line, bool write, time_ps now, bool simply) {
    uint32_t holders = simply ? 0 : line->holders;
    uint32_t number = line - lines;
    bool in_l2 = l2_ways[number];
    bool is_shared = (holders & ~cache->bit) && (write || !in_l2);
    if (!write && !holders) {
        line->written &= in_l2;
    }
    if (is_shared) {
        cache->counts->of[SHARED_LINES]++;
        line->watched |= sharing_races ? RACED : 0;
    }
    if (!write || is_shared || !holders) {
        enum source source = is_shared ? FROM_CORE : in_l2 ? FROM_L2 : FROM_DRAM;
        now = bring(cache, line, source, write, now, simply);
    }
    if (write) {
        if (is_shared) {
            take_from_l1s(line, ~cache->bit);
        }
        take_from_l2(number, simply);
        line->writer = cache->number;
        line->written = true;
    } else if (holders) {
        line->writer = 0;
    }
    return now;
}

INLINE_IF_LINKED time_ps cache_simple_read(struct cache *cache, struct line *line, time_ps now) {
    return miss(cache, line, false, now, true);
}

INLINE_IF_LINKED time_ps cache_simple_write(struct cache *cache, struct line *line, time_ps now) {
    return miss(cache, line, true, now, true);
}

__attribute__((noinline)) time_ps cache_miss_reading(struct cache *cache, struct line *line,
                                                     time_ps now) {
    return miss(cache, line, false, now, false) - now;
}

__attribute__((noinline)) time_ps cache_miss_writing(struct cache *cache, struct line *line,
                                                     time_ps now) {
    return miss(cache, line, true, now, false) - now;
}

INLINE_IF_LINKED time_ps cache_clean(struct cache *cache, struct line *line, bool invalidate,
                                     time_ps now) {
    time_ps stall = maintenance_cost;
    if ((invalidate || line->writer) && line->holders & ~cache->bit) {
        cache->counts->of[SHARED_LINES]++;
        struct stream *stream = stream_of(cache, line);
        stall += stream->misses > 1 ? interval[FROM_CORE] : latency[FROM_CORE];
        stream->filled_at = now + stall;
    }
    if (is_dirty(line)) {
        time_ps start = stores_room_at(&cache->stores, now + stall);
        stall = stores_add(&cache->stores, start, start + write_back_cost) - now;
    }
    line->writer = 0;
    line->written = false;
    if (invalidate) {
        take_from_l1s(line, UINT32_MAX);
        take_from_l2(line - lines, false);
    }
    return stall;
}

INLINE void fill_code(struct cache *cache, uint32_t line, uint64_t address) {
    cache->counts->of[L1I_MISSES]++;
    fetchers[line] |= cache->bit;
    struct insertion done = sets_insert(&cache->code, L1I_WAYS,
                                        set_for(&cache->code, address >> LINE_BITS, false), line);
    if (done.evicts) {
        fetchers[done.evicted] &= ~cache->bit;
    }
    if (!l2_ways[line]) {
        lines[line].written = is_dirty(&lines[line]);
        put_in_l2(line, false);
    }
}

/* The next line of the page is fetched along with it. */
time_ps cache_fetch(struct cache *cache, uint32_t line, uint64_t address) {
    if (!fetch_cost) { /* a profile that leaves this cache out */
        fetchers[line] |= cache->bit;
        return 0;
    }
    time_ps stall = fetch_cost + (l2_ways[line] ? 0 : latency[FROM_DRAM]);
    fill_code(cache, line, address);
    if ((line + 1) % LINES_A_PAGE && !(fetchers[line + 1] & cache->bit)) {
        fill_code(cache, line + 1, address + LINE_SIZE);
    }
    return stall;
}

void cache_forget_code(struct cache *cache) {
    for (size_t i = 0; i < (size_t)cache->code.count * L1I_WAYS; i++) {
        if (cache->code.places[i] != NO_LINE) {
            fetchers[cache->code.places[i]] &= ~cache->bit;
            sets_empty_way(&cache->code, L1I_WAYS, i / L1I_WAYS, i % L1I_WAYS);
        }
    }
}
