/* A lane of a user's stage, for SPIN: its lazy returns, its journal and its neighbours' deaths.
 *
 * The stage may crash between any two of its actions, and either neighbour may die. With STOCKED
 * the receiver starts with every buffer, and else the sender is the Rx mux, which never dies. No
 * buffer may ever be with two holders, and whenever all is still, none is lost and the sender has
 * one. See docs/design/model_checking.md.
 *
 * Stands for:
 *   stage/lane.c: lane_collect lane_peek lane_pass lane_drop lane_finish resume lane_open
 *   stage/lane.c: lane_reclaim_from lane_reclaim_to
 *   stage/journal.h: journal_move journal_commit journal_roll_back
 *   stage/main.c: step serve_lane reclaim
 */
#include "../lib/check.pml"

#define BUFFERS 2
#define FRAMES 3
#define CRASHES 2
#define LONGEST 12 /* no queue has more entries in a whole run, so no index wraps */

#define FROM_ACTIVE 0
#define FROM_FREE 1
#define TO_ACTIVE 2
#define TO_FREE 3
#define each(i, count) for (i : 0 .. count - 1)
#define slot(queue, index) slots[(queue) * LONGEST + index]

byte slots[4 * LONGEST], tail[4];
byte own[4], committed[4]; /* the stage's index in each queue */
byte stock_due, committed_stock_due;
bool lent[BUFFERS], moved[BUFFERS]; /* moved since the last commit */

mtype = { MAILBOX, RECLAIMED, ANSWER, COLLECT, JUDGE, FINISH, PUBLISH, PUBLISH_FREE, ASLEEP, DEAD };
mtype at = MAILBOX;
bool awaits_returns;

/* The neighbours, each by the link that it is on. */
#define SENDER 0
#define RECEIVER 1
byte head[2];
bool holds[2 * BUFFERS], dead[2], asked[2], reclaimed[2];
#define held(who, buffer) holds[(who) * BUFFERS + buffer]

byte sent, crashes, b, i;
bool held_once, none_lost, can_send;

#define put(queue, buffer) slot(queue, own[queue]) = buffer; own[queue]++
#define offer(queue, buffer) slot(queue, tail[queue]) = buffer; tail[queue]++
#define waiting(queue) (own[queue] != tail[queue])
#define move(buffer, is_lent) lent[buffer] = is_lent; moved[buffer] = true
#define LENT (lent[0] + lent[1])

inline commit() {
    each(i, 4) { committed[i] = own[i] };
    each(i, BUFFERS) { moved[i] = false };
    committed_stock_due = stock_due; i = 0
}

inline take(who, queue) {
    b = slot(queue, head[who]); head[who]++;
    check(held_once, !held(SENDER, b) && !held(RECEIVER, b));
    held(who, b) = true; b = 0
}

inline reclaim_from() {
    tail[FROM_ACTIVE] = own[FROM_ACTIVE];
    tail[FROM_FREE] = own[FROM_FREE]; head[SENDER] = own[FROM_FREE];
    each(i, BUFFERS) { if :: !lent[i] -> put(FROM_FREE, i) :: else fi }
}

inline reclaim_to() {
    tail[TO_FREE] = own[TO_FREE];
    tail[TO_ACTIVE] = own[TO_ACTIVE]; head[RECEIVER] = own[TO_ACTIVE];
#if defined STOCKED && !defined NO_WAIT_FOR_STOCK
    stock_due = BUFFERS
#elif !defined STOCKED
    each(i, BUFFERS) { if :: lent[i] -> move(i, false); put(FROM_FREE, i) :: else fi }
#endif
}

inline stock() {
#ifdef STOCKED
    each(i, BUFFERS) { offer(TO_FREE, i) };
#endif
    i = 0
}

#define HAS_FRAME (waiting(FROM_ACTIVE) && !stock_due)
#define WOKEN (HAS_FRAME || (awaits_returns && waiting(TO_FREE)) || asked[0] || asked[1])
#define STILL (at == ASLEEP && !WOKEN && !dead[0] && !dead[1] && !held(RECEIVER, 0) && \
    !held(RECEIVER, 1) && head[SENDER] == tail[FROM_FREE] && head[RECEIVER] == tail[TO_ACTIVE])
#define HOME (held(SENDER, 0) + held(SENDER, 1))

#define neighbour(who)                                                                          \
    :: d_step { !dead[who] && crashes < CRASHES && MORTAL(who) -> crashes++; dead[who] = true;  \
                asked[who] = true; held(who, 0) = false; held(who, 1) = false }
#define sends(buffer)                                                                           \
    :: d_step { held(SENDER, buffer) && sent < FRAMES -> sent++; held(SENDER, buffer) = false;  \
                offer(FROM_ACTIVE, buffer) }                                                    \
    :: d_step { held(RECEIVER, buffer) -> held(RECEIVER, buffer) = false; offer(TO_FREE, buffer) }
#ifdef STOCKED
#define MORTAL(who) true
#else
#define MORTAL(who) (who == RECEIVER)
#endif

init {
    d_step {
#ifdef STOCKED
        lent[0] = true; lent[1] = true; stock()
#else
        held(SENDER, 0) = true; held(SENDER, 1) = true
#endif
    };
end:
    do
    sends(0)
    sends(1)
    neighbour(SENDER)
    neighbour(RECEIVER)
    :: d_step { !dead[SENDER] && head[SENDER] != tail[FROM_FREE] -> take(SENDER, FROM_FREE) }
    :: d_step { !dead[RECEIVER] && head[RECEIVER] != tail[TO_ACTIVE] -> take(RECEIVER, TO_ACTIVE) }
    :: d_step { dead[SENDER] && !asked[SENDER] -> dead[SENDER] = false }
    :: d_step { dead[RECEIVER] && !asked[RECEIVER] -> dead[RECEIVER] = false; stock() }

    :: d_step { at == MAILBOX && asked[SENDER] && !reclaimed[SENDER] ->
                reclaim_from(); reclaimed[SENDER] = true; at = RECLAIMED }
    :: d_step { at == MAILBOX && asked[RECEIVER] && !reclaimed[RECEIVER] ->
                reclaim_to(); reclaimed[RECEIVER] = true; at = RECLAIMED }
    :: d_step { at == RECLAIMED ->
#ifndef NO_COMMIT_IN_RECLAIM
                commit();
#endif
                at = MAILBOX }
    :: d_step { at == MAILBOX && (reclaimed[0] || reclaimed[1] || !(asked[0] || asked[1])) ->
                each(i, 2) { asked[i] = asked[i] && !reclaimed[i]; reclaimed[i] = false };
                i = 0; at = COLLECT }
    :: d_step { at == COLLECT && waiting(TO_FREE) ->
                b = slot(TO_FREE, own[TO_FREE]); own[TO_FREE]++;
                if :: lent[b] -> move(b, false); put(FROM_FREE, b) :: else fi;
                stock_due = stock_due - (stock_due > 0); b = 0 }
    :: d_step { at == COLLECT && !waiting(TO_FREE) -> at = JUDGE }
    :: d_step { at == JUDGE && HAS_FRAME -> b = slot(FROM_ACTIVE, own[FROM_ACTIVE]);
                own[FROM_ACTIVE]++; put(TO_ACTIVE, b); move(b, true); b = 0 }
    :: d_step { at == JUDGE && HAS_FRAME -> b = slot(FROM_ACTIVE, own[FROM_ACTIVE]);
                own[FROM_ACTIVE]++; put(FROM_FREE, b); b = 0 }
    :: d_step { at == JUDGE -> at = FINISH } /* at the end of a batch, or of the queue */
    :: d_step { at == FINISH ->
#ifdef NO_WAIT_AT_QUOTA
                awaits_returns = stock_due > 0;
#else
                awaits_returns = stock_due > 0 || LENT >= BUFFERS;
#endif
#ifndef COMMIT_LAST
                commit();
#endif
                at = PUBLISH }
    :: d_step { at == PUBLISH -> tail[TO_ACTIVE] = own[TO_ACTIVE]; at = PUBLISH_FREE }
    :: d_step { at == PUBLISH_FREE -> tail[FROM_FREE] = own[FROM_FREE]; commit(); at = ASLEEP }
    :: d_step { at == ASLEEP && WOKEN -> at = MAILBOX }

    :: d_step { at != DEAD && crashes < CRASHES -> crashes++; at = DEAD }
    :: d_step { at == DEAD ->
                each(i, 4) { own[i] = committed[i] };
                each(i, BUFFERS) {
#ifndef NO_ROLL_BACK
                    lent[i] = lent[i] != moved[i];
#endif
                    moved[i] = false; reclaimed[i] = false
                };
                stock_due = committed_stock_due; i = 0; at = MAILBOX }

    :: d_step { STILL && !(HOME && HOME + tail[TO_FREE] - own[TO_FREE] == BUFFERS) ->
                check(none_lost, HOME + tail[TO_FREE] - own[TO_FREE] == BUFFERS);
                check(can_send, HOME > 0) }
    od
}
