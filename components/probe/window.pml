/* A window of measurement, between the first client and a core's probe, for SPIN.
 *
 * The client starts a window, may start another in its place, and stops it. A report that it reads
 * must be whole, and must be of its latest window, which the probe must not have opened or closed
 * early. Every STOP must get a report. See docs/design/model_checking.md.
 *
 * Stands for:
 *   client/utilisation.c: start stop tell_probes utilisation_poll
 *   probe/probe.c: notified open_window close_window
 */
#include "../lib/check.pml"

#define WINDOWS 2
#define PROBE 0
#define CALLERS 1
#define HORIZON 1
#include "../timer/timer.pml"

byte open_at, close_at, window_serial;              /* struct window */
byte report_serial, reported, opened_at, closed_at; /* struct report */
bool probe_told, client_told, stopping;

mtype = { closed, due, open };

inline close_window() {
#ifdef REPORT_SERIAL_FIRST
    report_serial = serial;
#endif
    d_step { reported = serial; opened_at = opened; closed_at = now };
    report_serial = serial;
    state = closed;
    client_told = true
}

proctype probe() {
    mtype state = closed;
    byte serial, opened, deadline;
end:
    do
    :: d_step { probe_told || timed_out[PROBE]; probe_told = false; timed_out[PROBE] = false };
       if
       :: window_serial != serial -> serial = window_serial; state = due
       :: else
       fi;
       if
       :: state == due && now >= open_at -> opened = now; state = open
       :: else
       fi;
       if
       :: state == open && now >= close_at -> close_window()
       :: else
       fi;
       if
       :: state != closed ->
           deadline = (state == due -> open_at : close_at);
           clock_wake_at(PROBE, deadline);
           deadline = 0
       :: else
       fi
    od
}

inline start() {
#ifdef WINDOW_SERIAL_FIRST
    window_serial++;
#endif
    if :: open_at = now :: open_at = now + 1 fi;
    if :: close_at = open_at + 1 :: close_at = NEVER fi;
#ifndef WINDOW_SERIAL_FIRST
    window_serial++;
#endif
    started = true;
    probe_told = true
}

inline stop() {
    atomic { stopping = true; stopped_at = now };
    if
    :: stopped_at < close_at ->
        open_at = 0;
        close_at = stopped_at;
#ifndef NO_TELL_AT_STOP
        probe_told = true
#endif
    :: else
    fi
}

proctype client() {
    byte stopped_at;
    bool started, is_whole = true, is_on_time = true;
end:
    do
    :: if
       :: window_serial < WINDOWS && !stopping -> start()
       :: started && !stopping -> stop()
       :: d_step { client_told; client_told = false }
       fi;
       if
       :: stopping && report_serial == window_serial ->
           d_step {
               check(is_whole, reported == window_serial);
               check(is_on_time, opened_at >= open_at && closed_at >= close_at);
               stopping = false; started = false; stopped_at = 0
           }
       :: else
       fi
    od
}

init {
    bool answered;
    atomic { run client(); run probe(); run timer() }
    do
    :: TIME_PASSES
    :: timeout -> break
    od;
    check(answered, !stopping)
}
