"""The keys of an experiment that other code asks for by their dotted paths."""

OS, MACHINE = "system.os", "system.machine"
PLACEMENT, POLICY = "system.placement", "system.tx_policy"
LOAD, PAYLOAD, PROTOCOL = "traffic.load_mbps", "traffic.payload", "traffic.protocol"
SEED = "traffic.seed"
VARIANT = "variant"  # the column that names a point's [variants.NAME]
FILE, LINE = "import.file", "import.line"  # where an imported run came from
