/* Restarts, for SPIN: the supervisor, the mailboxes, and the reclaiming of a link.
 *
 * Three members stand in a row, with a link of one buffer from each to the next. Any may crash at
 * any point, also while it or a neighbour is being recovered. With LEDGER, the first is the Rx mux,
 * which never crashes, and takes back what it has lent. No link may be reset while both its ends
 * run. Whenever all is still, every member must be running, and each buffer must be in exactly one
 * place. See docs/design/model_checking.md.
 *
 * Stands for:
 *   supervisor/supervisor.c: fault notified
 *   supervisor/children.c: child_faulted ask_neighbours restart_once_reclaimed children_recover
 *   lib/mailbox.c: supervised_step
 *   lib/reclaim.c: sender_reset receiver_reset producer_empty consumer_empty
 *   lib/queue.c: producer_open consumer_open
 *   copier/copier.c: reclaim
 *   client/netif.c: netif_reclaim
 *   mux/rx_mux.c: reclaim
 *   mux/tx_mux.c: reclaim
 */
#include "../lib/check.pml"

#define CRASHES 3
#define MEMBERS 3
#define LINKS 2 /* link i goes from member i to member i + 1 */
#define receives(member) (member > 0)
#define sends(member) (member < LINKS)
#ifdef LEDGER
#define is_lent(link) (link == 0)
#else
#define is_lent(link) false
#endif

/* Where each link's buffer is. These are counts, so that a second copy shows. */
byte in_active[LINKS], in_free[LINKS];
byte spare[LINKS];   /* with the sender */
byte kept[LINKS];    /* with the receiver, which will return it: in lwIP, in flight or lent on */
byte stocked[LINKS]; /* in the free queue, but not yet published */
#define copies(link) (in_active[link] + in_free[link] + spare[link] + kept[link])

byte asked[MEMBERS], done[MEMBERS]; /* a bit a link */
bool told[MEMBERS], asleep[MEMBERS], crashed[MEMBERS], faulted[MEMBERS];
bool answered; /* the supervisor's notification */
bool is_alone = true;

/* ---- A member */

#define is_open(member, link) ((asked[member] ^ done[member]) >> (link) & 1)

inline reclaim(link) {
    check(is_alone, crashed[link] || crashed[link + 1]);
    in_active[link] = 0; in_free[link] = 0;
    if
#ifdef FORGET_THE_LENT
    :: link == me -> spare[link] = spare[link] && is_lent(link)
#else
    :: link == me -> spare[link] = is_lent(link)
#endif
#ifdef FREE_THE_KEPT
    :: else -> stocked[link] = 1
#else
    :: else -> stocked[link] = !kept[link]
#endif
    fi
}

#define wake() asleep[me] = false; told[me] = false

inline read_mailbox() {
    if
    :: d_step { asked[me] != done[me]; wake(); seen = asked[me]; links = seen ^ done[me] };
#ifdef DONE_FIRST
       done[me] = seen;
#endif
       d_step {
           if :: links & 1 -> reclaim(0) :: else fi;
           if :: links & 2 -> reclaim(1) :: else fi
       };
       d_step { done[me] = seen; seen = 0; links = 0 };
#ifndef NO_ANSWER
       answered = true
#endif
    :: d_step { asked[me] == done[me]; wake() }
    fi
}

#define move(from, to) from -> from--; to++

/* A crash in the middle of a step is like one before it or after it. */
inline step() {
    if
    :: receives(me) -> in_free[me - 1] = in_free[me - 1] + stocked[me - 1]; stocked[me - 1] = 0
    :: else
    fi;
    if
    :: receives(me) && move(in_active[me - 1], kept[me - 1])
    :: receives(me) && move(kept[me - 1], in_free[me - 1])
    :: sends(me) && move(in_free[me], spare[me])
    :: sends(me) && move(spare[me], in_active[me])
    :: skip
    fi
}

proctype member(byte me) {
    byte seen, links;
    do
    :: {
           d_step { if :: receives(me) -> stocked[me - 1] = !is_lent(me - 1) :: else fi };
           do /* traffic may wake it at any time */
           :: read_mailbox();
              atomic { step(); asleep[me] = true }
           od
       } unless d_step {
           crashed[me];
           if :: receives(me) -> kept[me - 1] = 0; stocked[me - 1] = 0 :: else fi;
           if :: sends(me) -> spare[me] = 0 :: else fi;
           seen = 0; links = 0; asleep[me] = false; faulted[me] = true
       };
       !crashed[me]
    od
}

/* ---- children.c */

mtype = { running, dead, being_reclaimed };
mtype states[MEMBERS] = running;
bool supervising;

#ifdef NO_TURNS
#define must_wait(child) false
#else
#define must_wait(child) ((receives(child) && states[child - 1] == being_reclaimed) || \
                          (sends(child) && states[child + 1] == being_reclaimed))
#endif
#ifdef NO_WAIT_FOR_DONE
#define is_reclaimed(child) true
#else
#define is_reclaimed(child) (!(receives(child) && is_open(child - 1, child - 1)) && \
                             !(sends(child) && is_open(child + 1, child)))
#endif

inline ask(neighbour, link) {
    if
    :: states[neighbour] == running ->
        asked[neighbour] = asked[neighbour] ^ 1 << (link); told[neighbour] = true
    :: else
    fi
}

inline recover(child) {
    d_step {
        if
        :: states[child] == dead && !must_wait(child) ->
            if :: receives(child) -> ask(child - 1, child - 1) :: else fi;
            if :: sends(child) -> ask(child + 1, child) :: else fi;
            states[child] = being_reclaimed; moved = true
        :: else
        fi
    };
    d_step {
        if
        :: states[child] == being_reclaimed && is_reclaimed(child) ->
            states[child] = running; crashed[child] = false; moved = true
        :: else
        fi
    }
}

inline child_faulted(child) {
    faulted[child] -> faulted[child] = false;
    states[child] = dead;
#ifndef KEEP_ASKED
    asked[child] = 0; done[child] = 0;
#endif
    supervising = true
}

proctype supervisor() {
    bool moved;
    byte child;
    do
    :: atomic {
           if
           :: child_faulted(0)
           :: child_faulted(1)
           :: child_faulted(2)
           :: answered -> answered = false; supervising = true
           fi
       };
       do
       :: recover(child);
          atomic {
              child = (child + 1) % MEMBERS;
              if
              :: !child && !moved -> supervising = false; break
              :: else -> moved = moved && child
              fi
          }
       od
    od
}

#define is_still(member) (crashed[member] -> states[member] != running \
                                           : asleep[member] && !told[member])
#define STILL (is_still(0) && is_still(1) && is_still(2) && !supervising && !answered)
#define ALL_RUNNING (!crashed[0] && !crashed[1] && !crashed[2])
#define ONE_OF_EACH (copies(0) == 1 && copies(1) == 1)
#define crash(member) d_step { \
    crashes < CRASHES && !crashed[member] && !is_lent(member); crashes++; crashed[member] = true }

init {
    byte crashes;
    bool all_running, one_of_each;
    atomic {
        spare[0] = is_lent(0);
        run supervisor(); run member(0); run member(1); run member(2)
    }
    do
    :: crash(0)
    :: crash(1)
    :: crash(2)
    :: d_step {
           STILL && !(ALL_RUNNING && ONE_OF_EACH);
           check(all_running, ALL_RUNNING); check(one_of_each, ONE_OF_EACH)
       }
    od
}
