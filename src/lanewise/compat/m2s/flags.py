"""Multi2Sim's flags that are accepted and have no effect, each with the reason that its warning gives."""

_NO_LOG = "Lanewise keeps no such log"
_NO_DRAM = "DRAM is simulated only within a machine, which docs/reference/dram.md describes"

_WITH_VALUES = {
    "there are no checkpoints, but FastForward in --x86-config skips ahead": "x86-save-checkpoint x86-load-checkpoint",
    "a run can stop only at a count, which --x86-max-inst gives": "x86-last-inst",
    _NO_LOG: (
        "elf-debug opencl-debug esim-debug inifile-debug call-debug si-debug si-debug-driver si-debug-scheduler "
        "mem-debug mmu-debug net-debug x86-debug-ctx x86-debug-trace-cache x86-debug-opencl x86-debug-register-file "
        "mem-manager-debug x86-debug-cuda x86-debug-glut x86-debug-glew x86-debug-glu x86-debug-opengl "
        "arm-debug-ctx mips-debug-ctx"
    ),
    "only x86 instructions and calls are listed": "arm-debug-isa arm-debug-call mips-debug-isa mips-debug-call",
    _NO_DRAM: "dram-config dram-sim dram-debug dram-report dram-request dram-max-cycles dram-debug-activity",
    "Lanewise neither writes nor shows Multi2Sim's traces and plots": "trace visual net-visual net-snapshot",
    "kernels are built from their source": "opencl-binary",
    "the one device is the Southern Islands GPU": (
        "opencl-devices cuda-debug kpl-sim kpl-disasm kpl-debug-driver kpl-debug-isa "
        "frm-sim frm-config frm-dump-default-config frm-disasm frm-max-cycles frm-max-inst frm-report frm-debug-isa "
        "frm-debug-gpu hsa-sim hsa-disasm hsa-debug-aql hsa-debug-driver hsa-debug-isa hsa-debug-loader"
    ),
    "`lanewise time` gives a launch's occupancy and what limits it": "si-calc",
    "there is no OpenGL": "si-shader-binary si-disasm-opengl",
    "a random tester checks the protocol instead": "mem-sanity-check",
}

CPUS = "x86", "arm", "mips"
"""Each has its own flags for the same logs and listings."""

IGNORED_OPTIONS = {f"--{name}": reason for reason, names in _WITH_VALUES.items() for name in names.split()}
IGNORED_SWITCHES = {"--dram-help": _NO_DRAM}

HELP = {
    "--ctx-config-help": """\
[Context N]            Exe, Args, Env, Cwd, Stdin, Stdout
""",
    "--mem-help": """\
[General]              Frequency, PageSize, PeerTransfers
[CacheGeometry NAME]   Sets, Assoc, BlockSize, Latency, DirectoryLatency, Policy, MSHR, Ports, EnablePrefetcher
[Module NAME]          Type (Cache or MainMemory), AddressRange, HighNetwork, HighNetworkNode
  for a cache          Geometry, LowModules, LowNetwork, LowNetworkNode
  for a main memory    BlockSize, Latency, Ports, DirectorySize, DirectoryAssoc, DirectoryLatency
[Network NAME]         DefaultBandwidth, DefaultInputBufferSize, DefaultOutputBufferSize
[Entry NAME]           Arch
  for SouthernIslands  ComputeUnit, and Module or DataModule and ConstantDataModule
  for x86              Core, Thread, and Module or DataModule and InstModule
""",
    "--net-help": """\
[General]                    Frequency
[Network.NAME]               DefaultBandwidth, DefaultInputBufferSize, DefaultOutputBufferSize, DefaultPacketSize,
                             Ideal, FixLatency
[Network.NAME.Node.NAME]     Type (EndNode, Switch or Bus), InputBufferSize, OutputBufferSize, Bandwidth, Lanes
[Network.NAME.Link.NAME]     Source, Dest, Type (Unidirectional or Bidirectional), Bandwidth, VC,
                             SourceBufferSize or InputBufferSize, DestBufferSize or OutputBufferSize
[Network.NAME.Bus.NAME]      Bandwidth, Lanes
[Network.NAME.BusPort.NAME]  Bus, Node, Type (Bidirectional, Sender or Receiver), BufferSize
[Network.NAME.Routes]        A.to.B = NEXT, or NEXT:VC
""",
}
