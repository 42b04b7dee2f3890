"""What kernel entries cost, which send an IPI, and who pays."""

import pytest
from kernel_rig import CLEAR_ALARM, SHARED, Domain, alarm, run
from pytest import approx
from sim_builds import COSTS

SLOW, SWITCH = COSTS["signal_cycles"], COSTS["signal_switch_cycles"]
FAST, IPI = COSTS["fast_signal_cycles"], COSTS["ipi_send_cycles"] + COSTS["sgi_cycles"]
CALL, REPLY = COSTS["call_cycles"], COSTS["reply_recv_cycles"]
TRAP = COSTS["trap_cycles"]


def held(life):
    return life["kernel"] - life["lock_wait"]


@pytest.mark.parametrize(
    ("occupant", "target_script", "ipis", "fast"),
    [
        pytest.param(None, "", 1, False, id="idle core"),
        pytest.param(4, "", 1, False, id="lower priority running"),
        pytest.param(5, "", 0, True, id="equal priority running"),
        pytest.param(6, "", 0, True, id="higher priority running"),
        pytest.param(None, "forever", 0, True, id="target not waiting"),
    ],
)
@pytest.mark.parametrize("benchmark_kernel", [0, 1])
def test_a_signal_to_another_core(occupant, target_script, ipis, fast, benchmark_kernel):
    lives = run(
        settings={"benchmark_kernel": benchmark_kernel},
        target=Domain(5, target_script, core=1),
        occupant=Domain(occupant or 1, notified="forever" if occupant else "", core=1),
        starter=Domain(1, "until 10000; notify occupant", core=2),
        sender=Domain(1, "until 50000; notify target; forever"),
    )
    assert lives["sender"]["ipis"] == ipis
    assert held(lives["sender"]) == (FAST if fast and benchmark_kernel else SLOW) + ipis * IPI
    assert len(lives["target"].times("notified")) == ipis


def test_a_remote_wake_takes_the_send_the_ipi_and_the_interrupt():
    lives = run(
        target=Domain(1, core=1), sender=Domain(1, "until 50000; mark; notify target; forever")
    )
    delay = lives["target"].times("notified")[0] - lives["sender"].times("marked")[0]
    kernel = SLOW + IPI - TRAP / 2 + COSTS["ipi_latency_cycles"] + COSTS["irq_cycles"]
    assert kernel < delay < kernel + 800  # the rest is the guests' own, with cold caches


@pytest.mark.parametrize(
    ("script", "cost"),
    [
        ("notify low", FAST),
        ("notify high", SWITCH),
        ("call passive", CALL),
        ("call passive 4", SWITCH),  # five words don't fit in registers
        ("call high", SWITCH),
        ("call elsewhere", SWITCH),
        ("call elsewhere; call elsewhere", SWITCH + CALL),  # by then it has moved to this core
        ("ack irq", SLOW),
    ],
)
def test_each_path_on_one_core_has_its_cost(script, cost):
    lives = run(
        high=Domain(3),
        passive=Domain(3, passive=True),
        elsewhere=Domain(3, passive=True, core=1),
        low=Domain(1),
        subject=Domain(2, f"until 20000; {script}; forever", irq=True),
        first=Domain(
            4, "until 8000; notify passive; notify elsewhere", core=2
        ),  # ends their own contexts
    )
    assert held(lives["subject"]) == cost
    assert lives["subject"]["ipis"] == 0


@pytest.mark.parametrize(("woken", "reply"), [(1, REPLY), (2, REPLY), (3, SWITCH)])
def test_a_reply_is_fast_unless_it_would_pass_over_a_higher_priority(woken, reply):
    lives = run(
        server=Domain(4, called="notify woken", passive=True),
        woken=Domain(woken, notified="mark"),
        client=Domain(2, notified="call server; mark"),
        starter=Domain(0, "notify server; notify client"),
    )
    becoming_passive = 2 * SWITCH + COSTS["folded_send_cycles"]
    assert held(lives["server"]) == becoming_passive + FAST + reply
    assert lives.order("marked")[0] == ("woken" if woken > 2 else "client")


def test_a_fastpath_does_not_stand_in_for_an_ipi_on_its_way():
    lives = run(
        settings={"ipi_latency_cycles": 20_000},
        high=Domain(3),
        busy=Domain(2, "notify low; again"),
        low=Domain(1),
        remote=Domain(1, "until 50000; notify high", core=1),
    )
    assert lives["high"].times("notified") == [approx(73_000, abs=2000)]


def test_cores_that_enter_together_wait_their_turn_for_the_lock():
    sender = "until 50000; notify sink; forever"
    senders = {name: Domain(1, sender, core=core) for core, name in enumerate("abc")}
    lives = run(**senders, sink=Domain(1, "forever", core=3))
    waits = sorted(lives[name]["lock_wait"] for name in senders)
    assert waits == approx([0, FAST - TRAP, 2 * (FAST - TRAP)], abs=5)
    assert [held(lives[name]) for name in senders] == [FAST] * 3


def test_the_lock_bounds_the_rate_of_entries_of_all_cores_together():
    senders = {name: Domain(1, "notify sink; again", core=core) for core, name in enumerate("abc")}
    lives = run(**senders, sink=Domain(1, "forever", core=3))
    entries = [lives[name]["kernel_entries"] for name in senders]
    assert sum(entries) == approx(lives.end / (FAST - TRAP), rel=0.01)
    assert max(entries) - min(entries) <= 1


def test_on_cores_that_never_idle_the_accounts_add_up_to_the_time():
    lives = run(
        3000,
        timer=Domain(9, alarm(7000), f"{CLEAR_ALARM}; {alarm(7000)}; defer_ack irq", irq=True),
        server=Domain(8, called=f"write {SHARED} 1; notify limited", passive=True),
        limited=Domain(5, notified="for 9000", core=1, budget_us=50, period_us=200),
        a=Domain(1, "call server; for 3000; again", budget_us=70),
        b=Domain(1, "forever", budget_us=30),
        c=Domain(1, "call server; for 5000; again", core=1),
        d=Domain(0, "forever", core=1),
    )
    for core in (0, 1):
        total = lives.core(core)
        assert total["busy"] == approx(lives.end, abs=4000)  # one may be part-way through an entry
        assert total["busy"] > total["kernel"] > total["lock_wait"] > 0
    assert max(lives.core(core)["busy"] for core in (0, 1)) == lives.end
    assert not lives.core(2)


def test_an_instruction_takes_its_cycles_and_idling_is_free():
    lives = run(100, {"instruction_cycles": 2}, stuck=Domain(1, "forever"), idle=Domain(1, core=1))
    assert lives["stuck"]["instructions"] == approx(50_000, rel=0.02)
    assert lives["idle"]["busy"] < 3000


@pytest.mark.parametrize(("core", "lines"), [(0, 0), (1, 3)])
def test_lines_read_from_another_core_are_counted_against_the_reader(core, lines):
    places = [SHARED, SHARED + 4, SHARED + 256, SHARED + 512]
    lives = run(
        writer=Domain(2, "; ".join(f"write {at} 7" for at in places)),
        reader=Domain(1, "until 10000; " + "; ".join(f"read {at}" for at in places), core=core),
    )
    assert lives["reader"].values("saw") == [7] * 4
    assert (lives["writer"]["shared_lines"], lives["reader"]["shared_lines"]) == (0, lines)
