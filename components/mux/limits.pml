/* The Tx mux's bandwidth limits and their timeouts, for SPIN.
 *
 * A port that is over its limit looks empty, and its queue sends no signal, so only the timer can
 * wake the mux for it. Either another component uses the timer too, or the supervisor lifts a
 * limit. Whenever the mux sleeps with room below it, the timer must be due by the time that a
 * held frame is. In the end every frame must have left. See docs/design/model_checking.md.
 *
 * Stands for:
 *   mux/tx_mux.c: send_batch tx_waiting tx_retry_at send adopt supervised_step notified
 *   lib/clock.h: clock_wake_by
 *   mux/limit.h: limit_allows limit_charge
 *   mux/policy.h: first_waiting next_in_turn
 *   mux/policy/bandwidth.c: pick
 *   supervisor/supervisor.c: keep_schedule
 */
#define FRAMES 2 /* a port */
#define INFLIGHT_LIMIT 2
#define BURST 1
#define SLACK 1
#define cost(port) (port == 0 -> (config == 0 -> 3 : 0) : 1) /* of a frame; 0 for no limit */

#define ACTIVE 0 /* a queue a port */
#define DONE 2
#define QUEUES 3
#define MUX 0
#define OTHER 1
#define COMPONENTS 1
#define CALLERS 2
#define HORIZON 1
#include "../lib/serve.pml"
#include "../timer/timer.pml"

byte due[2], inflight, offered[2];
bool has_next[2];
bit setting, config;
bool told; /* by the supervisor */
bool on_time = true;

inline tx_waiting(port) {
    if
    :: !has_next[port] && !awaited[ACTIVE + port] ->
        queue_await(ACTIVE + port);
        has_next[port] = queue_poll(ACTIVE + port);
        queued[ACTIVE + port] = queued[ACTIVE + port] - has_next[port]
    :: else
    fi;
    if
    :: has_next[port] && cost(port) && due[port] > now ->
        held_until = (due[port] + SLACK < held_until -> due[port] + SLACK : held_until)
    :: else -> picked = has_next[port]
    fi
}

inline send(port) {
    has_next[port] = false;
    due[port] = (due[port] + BURST < now -> now - BURST : due[port]) + cost(port);
    inflight++; count++
}

#if defined(NO_RETRY)
#define IS_SOONER false
#elif defined(NO_SOONER_RETRY)
#define IS_SOONER (retry == NEVER && held_until != NEVER)
#else
#define IS_SOONER (held_until < retry)
#endif

inline tx_retry_at() {
    if
    :: IS_SOONER -> retry = held_until; clock_wake_at(MUX, retry)
    :: else
    fi
}

#define SIGNALLED (signalled(ACTIVE) || signalled(ACTIVE + 1) || signalled(DONE))
#define is_late(port) (has_next[port] && deadlines[MUX] > due[port] + SLACK && !timed_out[MUX])

proctype mux() {
    byte retry = NEVER, held_until = NEVER, count;
    bit turn;
    bool picked;
    do
    :: d_step {
           due[0] = (config == setting -> due[0] : 0); config = setting;
           awaited[ACTIVE] = false; awaited[ACTIVE + 1] = false;
           inflight = inflight - queued[DONE]; queued[DONE] = 0
       };
       do
       :: d_step { count < batch && inflight < INFLIGHT_LIMIT; tx_waiting(turn) };
          atomic {
              if
              :: !picked -> turn = 1 - turn; tx_waiting(turn)
              :: else
              fi;
              if
              :: picked -> send(turn); turn = 1 - turn; picked = false; held_until = NEVER
              :: else -> turn = 1 - turn; tx_retry_at(); held_until = NEVER; break
              fi
          }
       :: count == batch || inflight == INFLIGHT_LIMIT -> break
       od;
       atomic {
           awaited[DONE] = inflight == INFLIGHT_LIMIT;
           asleep[MUX] = count < batch; count = 0;
           check(on_time, !asleep[MUX] || awaited[DONE] || !(is_late(0) || is_late(1)))
       };
end:
       atomic {
           if
           :: !asleep[MUX] || SIGNALLED
           :: asleep[MUX] && told -> told = false
           :: asleep[MUX] && timed_out[MUX] ->
               timed_out[MUX] = false;
#ifndef KEEP_RETRY
               retry = NEVER
#endif
           fi;
           asleep[MUX] = false
       }
    od
}

#define client_sends(port) \
    d_step { offered[port] < FRAMES; offered[port]++; queued[ACTIVE + port]++ }

/* The clients, the driver, the supervisor and the timer's other caller. Each may stop for good at
 * any time, so that no later event hides a lost timeout. */
init {
    bool quiet, asked, all_sent, all_timed_out, adopted;
    atomic { batch = 2; run mux(); run timer() }
    do
    :: atomic { !quiet -> if :: client_sends(0) :: client_sends(1) :: quiet = true fi }
    :: d_step { !quiet && !setting && !asked; setting = 1; told = true }
    :: atomic { !quiet && !setting && !asked -> asked = true; clock_wake_at(OTHER, 3) }
    :: d_step { queued[DONE] < inflight; queued[DONE]++ }
    :: TIME_PASSES
    :: timeout -> break
    od;
    atomic {
        check(all_sent, !queued[ACTIVE] && !queued[ACTIVE + 1] && !has_next[0] && !has_next[1]);
        check(all_timed_out, timed_out[OTHER] == asked);
        check(adopted, config == setting)
    }
}
