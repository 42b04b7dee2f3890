"""Translated code against the interpreter, which is the reference."""

import random
import struct

import pytest
from sim_builds import MECHANISMS
from snippet_rig import simulate

from coresweep.build import translations
from coresweep.support.errors import InputError
from coresweep.targets.sim.booted import forget_booted
from harness_rig import points_of

TURNS = 300
CONDITIONS = ("eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le")


@pytest.fixture
def folder(monkeypatch, tmp_path):
    monkeypatch.setattr(translations, "translations_folder", lambda: tmp_path)
    return tmp_path


def still_interpreted(folder):
    """Of the instructions of code that has a translation: see `struct history`."""
    usages = [library.with_suffix(".usage") for library in folder.glob("*.so")]
    assert usages
    return sum(struct.unpack_from("<Q", usage.read_bytes())[0] for usage in usages)


def random_instruction(chance, label):
    """x0 to x7 hold data, x10 and x11 point into memory, and x12 is a small index."""
    width = chance.choice("wx")
    d, n, m = (f"{width}{number}" for number in chance.sample(range(8), 3))
    n_or_zero = chance.choice([n, n, f"{width}zr"])
    base, small = chance.choice(["x10", "x11"]), chance.randrange(1, 16)
    condition, offset = chance.choice(CONDITIONS), chance.randrange(-12, 12) * 8
    address = chance.choice([f"[{base}, {offset}]"] * 6 + [f"[{base}], 64", f"[{base}, -64]!"])
    byte = f"w{chance.randrange(8)}"
    return chance.choice(
        [
            f"{chance.choice(['add', 'adds', 'subs', 'eor', 'ands', 'bic'])} {d}, {n_or_zero}, {m}",
            f"{chance.choice(['adcs', 'sbcs', 'mul', 'udiv', 'sdiv', 'ror'])} {d}, {n}, {m}",
            f"{chance.choice(['ubfx', 'sbfx', 'bfi'])} {d}, {n}, {small}, 9",
            f"eor {d}, {n}, {m}, {chance.choice(['lsl', 'asr', 'ror'])} {small}",
            f"ccmp {d}, {small}, {small}, {condition}; csinc {d}, {n}, {m}, {condition}",
            f"cmp {n}, {m}; b.{condition} {label}f; add {d}, {d}, {m}; {label}:",
            f"tbz {n}, {small}, {label}f; bl stir; {label}:",
            f"ldr {d}, {address}; add {n}, {n}, {d}",
            f"str {n_or_zero}, {address}",
            f"ldp {d}, {n}, {address}; eor {m}, {m}, {n}; eor {d}, {d}, {m}",
            f"stp {n_or_zero}, {m}, {address}",
            f"{chance.choice(['ldrb', 'strb', 'ldrh', 'strh', 'ldrsh'])} {byte}, [{base}, x12]",
            f"{chance.choice(['ldr', 'str'])} {chance.choice('dq')}1, {address}",
            f"add {base}, {base}, {chance.choice([16, 64, 4096])}",
            f"dc {chance.choice(['cvac', 'civac'])}, {base}",
        ]
    )


def random_loop(seed):
    chance = random.Random(seed)
    body = "\n".join(random_instruction(chance, 100 + i) for i in range(120))
    values = "; ".join(f"ldr x{i}, ={chance.getrandbits(64)}" for i in range(8))
    return {
        "before": f"""
            {values}; mov x19, {TURNS}
            mrs x18, cntfrq_el0; tbz x18, 6, 2f; ldar x17, [x20]; 2: and x18, x18, 63
        """,
        "body": f"""
            1: and x12, x0, 127; add x10, x20, x19, lsl 9; add x10, x10, 2, lsl 12
            add x11, x10, 256; add x10, x10, x18
            {body}
            {"; ".join(f"add x0, x{i}, x0, lsl 1; add x{i}, x{i}, x19" for i in range(1, 8))}
            subs x19, x19, 1; b.ne 1b
        """,
        "routines": "stir: eor x1, x1, x2, ror 7; ret",
    }


@pytest.mark.sampled
@pytest.mark.parametrize("seed", range(3, 11))
def test_random_code_gives_the_same_values_times_and_counts(seed, folder, monkeypatch):
    """The low bits of counter_hz move the data, so that the translation's guesses go wrong. The
    next bit has an acquire mark it as shared, and a run must then stop at its first late access."""
    usual = MECHANISMS | {"run_us": 20_000, "l1_kib": 4, "l2_kib": 16, "counter_hz": 1 << 24}
    ways = [usual | {"counter_hz": (1 << 24) + skew} for skew in (0, 3, 8, 40)]
    ways.append(usual | {"l1_kib": 3, "l2_kib": 12, "store_slots": 0, "l1i_kib": 0})
    code = random_loop(seed)
    interpreted = [simulate(**code, **way) for way in ways]
    assert all("undefined instruction 0x0" in each["faults"][-1] for each in interpreted)
    shared = [usual | {"counter_hz": (1 << 24) + 64, "run_us": 9 + i / 7} for i in range(30)]
    interpreted += [simulate(**code, **way) for way in shared]

    monkeypatch.setenv("CORESWEEP_TRANSLATE", "eager")
    for name, value in translations.translator_environment().items():
        monkeypatch.setenv(name, value)
    assert simulate(**code, **usual) == interpreted[0]
    translations.compile_translations()
    assert simulate(**code, **usual) == interpreted[0]
    instructions = interpreted[0]["end"]["accounts"][0][0]["instructions"]
    assert still_interpreted(folder) < instructions / 4
    assert [simulate(**code, **way) for way in ways + shared] == interpreted


def tables_in_each_mode(target, monkeypatch, folder, points):
    """The first point is the one that the translation is made from."""
    target.build(points)
    tables = {}
    for mode in ("off", "eager", "auto"):
        monkeypatch.setenv("CORESWEEP_TRANSLATE", mode)
        forget_booted()
        tables[mode] = [target.run(each) for each in (points[:1] if mode == "eager" else points)]
        assert any(folder.iterdir()) == (mode != "off")
    forget_booted()
    assert all(result.ok for result in tables["off"])
    assert any(folder.glob("*.so"))
    return tables


ECHO = "traffic.load_mbps = 900\ntraffic.packets = 1500\n"
OTHER_WAYS = (
    'system.placement = "two_core"\ntraffic.payload = 777',
    'system.placement = "a|a_copier|driver+tx_mux|rx_mux"\ncomponents.rx_mux.wake = "poll"',
    'traffic.protocol = "tcp"\ntraffic.payload = 1460',
    "traffic.payload = 200",  # overloaded
    "system.check = true",
)


@pytest.mark.slow
def test_the_fast_engine_gives_identical_tables(target, monkeypatch, folder):
    points = target.adapt([points_of(ECHO + way)[0] for way in ("", *OTHER_WAYS)])
    tables = tables_in_each_mode(target, monkeypatch, folder, points)
    assert tables["auto"] == tables["off"]
    assert tables["eager"] == tables["off"][:1]


@pytest.mark.slow
def test_the_full_engine_gives_identical_tables(target, monkeypatch, folder, sdk):
    ways = ("", OTHER_WAYS[0])
    points = target.adapt([points_of(f'system.engine = "full"\n{ECHO}{way}')[0] for way in ways])
    tables = tables_in_each_mode(target, monkeypatch, folder, points)
    assert tables["auto"] == tables["off"]
    assert tables["eager"] == tables["off"][:1]


def test_a_short_run_compiles_nothing(target, monkeypatch, folder):
    monkeypatch.delenv("CORESWEEP_TRANSLATE", raising=False)
    assert target.run(*target.adapt(points_of(ECHO))).ok
    assert {path.suffix for path in folder.iterdir()} == {".usage"}


def test_code_that_does_not_compile_is_left_to_the_interpreter(monkeypatch, folder, capsys):
    monkeypatch.delenv("CORESWEEP_TRANSLATE", raising=False)
    (folder / "0.c").write_text("not C")
    translations.compile_translations()
    assert "could not be translated" in capsys.readouterr().err
    assert not any(folder.iterdir())


def test_an_unknown_mode_is_refused(monkeypatch):
    monkeypatch.setenv("CORESWEEP_TRANSLATE", "no")
    with pytest.raises(InputError, match="must be one of auto, eager, off"):
        translations.translator_environment()
