/* The timer, its alarm and the clock, for mux/limits.pml and probe/window.pml.
 *
 * The includer defines CALLERS and HORIZON. Time passes freely until then, and afterwards only
 * towards an alarm, so that it stays bounded.
 *
 * Stands for:
 *   lib/clock.h: clock_wake_at
 *   timer/timer.c: expire_and_rearm notified protected
 *   timer/gpt.c: alarm_set alarm_cancel
 *   timer/generic.c: alarm_set alarm_cancel
 */
#define NEVER 255
#define LONGEST_ALARM 2

byte now, alarm = NEVER;
byte deadlines[CALLERS] = NEVER;
bool timed_out[CALLERS]; /* the timer's notification */
bool irq_masked, irq_pending;
chan calls = [0] of { byte, byte };
chan replies = [0] of { bit };

#define clock_wake_at(caller, deadline) calls ! caller, deadline; replies ? _

inline expire_and_rearm(rearms) {
    d_step {
        alarm = NEVER;
        for (caller : 0 .. CALLERS - 1) {
            if
            :: deadlines[caller] <= now -> deadlines[caller] = NEVER; timed_out[caller] = true
            :: deadlines[caller] > now && deadlines[caller] != NEVER && rearms ->
                delay = (deadlines[caller] - now < delay -> deadlines[caller] - now : delay)
            :: else
            fi
        };
        caller = 0
    };
    d_step {
        alarm = (delay == NEVER -> NEVER : now + (delay < LONGEST_ALARM -> delay : LONGEST_ALARM));
        delay = NEVER
    }
}

#ifdef NO_REARM
#define REARMS false
#else
#define REARMS true
#endif

proctype timer() {
    byte caller, deadline, delay = NEVER;
end:
    do
    :: atomic { calls ? caller, deadline; deadlines[caller] = deadline; deadline = 0 };
       expire_and_rearm(true);
       replies ! 0
    :: d_step { irq_pending; irq_pending = false };
       expire_and_rearm(REARMS);
       irq_masked = false
    od
}

#define TIME_PASSES if                                                                \
    :: d_step { now < HORIZON || (alarm != NEVER && now < alarm); now++ }             \
    :: d_step { now >= alarm && !irq_masked; irq_masked = true; irq_pending = true } fi
