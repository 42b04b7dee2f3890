#include "supervisor/children.h"

#include <microkit.h>

#include "lib/console.h"
#include "lib/mailbox.h"
#include "lib/restart/saved.h"

enum state { RUNNING, DEAD, BEING_RECLAIMED };

static enum state states[MAX_MEMBERS];
static uint64_t asked[MAX_MEMBERS]; /* our own copy, since a client can write to its mailbox */

static struct mailbox *mailbox_of(unsigned member) {
    return (struct mailbox *)config->members[member].mailbox.address;
}

static const struct saved *saved_of(unsigned child) {
    return (const struct saved *)config->members[child].saved;
}

void child_crash(unsigned child) {
    if (states[child] == RUNNING && atomic_load(&saved_of(child)->entry)) {
        microkit_pd_restart(child, 0); /* nothing is mapped there */
    }
}

static bool restart(unsigned child) {
    static seL4_UserContext registers;
    const struct member_config *own = &config->members[child];
    registers.pc = atomic_load(&saved_of(child)->entry);
    registers.sp = saved_of(child)->stack;
    registers.x0 = own->saved;
    if (!registers.pc) {
        return false;
    }
    atomic_store(&mailbox_of(child)->restarts, atomic_load(&mailbox_of(child)->restarts) + 1);
    states[child] = RUNNING;
    seL4_TCB_WriteRegisters(BASE_TCB_CAP + child, true, 0, 4, &registers); /* pc, sp, spsr, x0 */
    console_try(&config->console, own->announcement);
    return true;
}

/* What it was asked is void: the asker is restarted without it, and then resets that link. */
void child_faulted(unsigned child) {
    if (config->members[child].resumes) { /* and will do what it was asked */
        restart(child);
        return;
    }
    states[child] = DEAD;
    asked[child] = 0;
    atomic_store(&mailbox_of(child)->asked, 0);
    atomic_store(&mailbox_of(child)->done, 0);
}

static bool ask_neighbours(unsigned child) {
    const struct neighbour_config *neighbours = config->members[child].neighbours;
    for (unsigned i = 0; i < NEIGHBOURS; i++) {
        if (states[neighbours[i].member] == BEING_RECLAIMED) {
            return false;
        }
    }
    for (unsigned i = 0; i < NEIGHBOURS; i++) {
        unsigned member = neighbours[i].member;
        if (states[member] == RUNNING) {
            asked[member] ^= 1ULL << neighbours[i].link;
            atomic_store(&mailbox_of(member)->asked, asked[member]);
            microkit_notify(config->members[member].mailbox.channel);
        }
    }
    states[child] = BEING_RECLAIMED;
    return true;
}

static bool restart_once_reclaimed(unsigned child) {
    const struct member_config *own = &config->members[child];
    for (unsigned i = 0; i < NEIGHBOURS; i++) {
        unsigned member = own->neighbours[i].member;
        uint64_t open = asked[member] ^ atomic_load(&mailbox_of(member)->done);
        if (open >> own->neighbours[i].link & 1) {
            return false;
        }
    }
    return restart(child);
}

void children_recover(void) {
    for (bool moved = true; moved;) {
        moved = false;
        for (unsigned child = 0; child < config->member_count; child++) {
            moved |= states[child] == DEAD && ask_neighbours(child);
            moved |= states[child] == BEING_RECLAIMED && restart_once_reclaimed(child);
        }
    }
}
