"""Users' text on its way into generated files."""

import re

from hwneuron.errors import HwNeuronError

_LONGEST_NAME = 48

# SystemVerilog's too, as many tools read .v files as that; and Icarus Verilog's own three.
_VERILOG_KEYWORDS = frozenset(
    """accept_on alias always always_comb always_ff always_latch and assert assign assume automatic
    before begin bind bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle
    checker class clocking cmos config const constraint context continue cover covergroup
    coverpoint cross deassign default defparam design disable dist do edge else end endcase
    endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface
    endmodule endpackage endprimitive endprogram endproperty endsequence endspecify endtable
    endtask enum event eventually expect export extends extern final first_match for force foreach
    forever fork forkjoin function generate genvar global highz0 highz1 if iff ifnone ignore_bins
    illegal_bins implements implies import incdir include initial inout input inside instance int
    integer interconnect interface intersect join join_any join_none large let liblist library
    local localparam logic longint macromodule matches medium modport module nand negedge nettype
    new nexttime nmos nor noshowcancelled not notif0 notif1 null or output package packed parameter
    pmos posedge primitive priority program property protected pull0 pull1 pulldown pullup
    pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase randsequence rcmos real
    realtime ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1
    s_always s_eventually s_nexttime s_until s_until_with scalared sequence shortint shortreal
    showcancelled signed small soft solve specify specparam static string strong strong0 strong1
    struct super supply0 supply1 sync_accept_on sync_reject_on table tagged task this throughout
    time timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef
    union unique unique0 unsigned until until_with untyped use uwire var vectored virtual void wait
    wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor
    mailbox process semaphore std bool wone wreal""".split()  # noqa: SIM905
)
# A header with one of these names would hide the C library's.
_C_HEADERS = frozenset(
    """assert complex ctype errno features fenv float inttypes iso646 limits locale math setjmp
    signal stdarg stdbool stddef stdint stdio stdlib string tgmath time wchar wctype""".split()  # noqa: SIM905
)


def check_name(name: str, language: str) -> None:
    """It must be safe as a file's, a module's and a prefix for symbols."""
    is_plain = isinstance(name, str) and re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name)
    if not is_plain or len(name) > _LONGEST_NAME:
        raise HwNeuronError(
            f"the name {name!r} must start with a letter and be at most {_LONGEST_NAME} ASCII "
            "letters and digits, with single underscores between them"
        )
    if language == "verilog" and name in _VERILOG_KEYWORDS:
        raise HwNeuronError(f"the name {name!r} is a Verilog keyword; try '{name}_net'")
    if language == "c" and name.lower() in _C_HEADERS:
        raise HwNeuronError(f"the name {name!r} is that of a C library header; try '{name}_net'")


def wire_name(label: str, index: int) -> str:
    """The number makes it unique and no keyword."""
    words = re.findall(r"[a-z]+", label.lower())
    return f"{'_'.join(words)[:24].rstrip('_') or 'n'}_{index}"


def code_span(text: object) -> str:
    """Markdown that shows `text` as it is, even in a table."""
    shown = "".join(
        char if char.isprintable() and char not in "`|<>" else "?" for char in str(text)
    )
    return f"`{shown[:200].strip()}`" if shown.strip() else ""
