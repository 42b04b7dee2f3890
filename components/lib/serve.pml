/* What signalling.pml shows that serve() guarantees, for models of the steps that it calls: a
 * component sleeps only until a queue that it awaited has an entry. The includer defines QUEUES
 * and COMPONENTS. A queue is a count here; a model that needs the entries keeps them itself.
 * Only its consumer shrinks a queue, so a run of takes is atomic, at the moment of its last look.
 *
 * Stands for:
 *   lib/queue.h: queue_put queue_poll queue_await queue_take
 *   lib/signalling.h: queue_await_returns
 *   lib/signalling/lazy.c: signalling_awaits_returns
 *   lib/signalling/on_demand.c: signalling_awaits_returns
 *   lib/link.h: reject
 *   lib/signalling.c: serve end_turn publish look_again
 */
#include "check.pml"

byte unpublished[QUEUES], queued[QUEUES];
bool awaited[QUEUES], asleep[COMPONENTS];
byte batch;

/* A search with many states is SMALL: it has one size of batch, and fewer of other choices. */
#ifdef SMALL
#define any_batch() batch = 2
#else
#define any_batch() select(batch : 1 .. 2)
#endif

#define queue_put(queue) unpublished[queue]++
#define queue_poll(queue) (queued[queue] > 0)
#define queue_take(queue) queued[queue]--
/* This only sets `awaited`. A model clears it at the start of the next step, for look_again. */
#define queue_await(queue) awaited[queue] = awaited[queue] || !queue_poll(queue)
#define reject(queue) awaited[queue] = true
#define signalled(queue) (awaited[queue] && queue_poll(queue))

#ifdef ON_DEMAND
#define queue_await_returns(queue, needed) queue_await(queue)
#else
#define queue_await_returns(queue, needed) \
    awaited[queue] = awaited[queue] || ((needed) && !queue_poll(queue))
#endif

inline publish(queue) {
    queued[queue] = queued[queue] + unpublished[queue];
    unpublished[queue] = 0
}

/* The world may also wake a component for no reason: a stale signal, a timer, a turn of polling.
 * That counts as progress, as new traffic does, so a cycle without progress is a livelock. */
#define sleep(me, reason, on_waking) if                                     \
    :: atomic { !asleep[me] || reason -> on_waking; asleep[me] = false }    \
    :: atomic { asleep[me] && !(reason) -> on_waking; asleep[me] = false }; \
       progress_woken: skip fi
