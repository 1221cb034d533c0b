"""The reader of the accesses in an `asm` statement."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.gpus.amd.inline_assembly import accesses_in
from lanewise.gpus.target import AssemblyAccess


@pytest.mark.parametrize(
    ("text", "accesses"),
    [
        ("v_add_f32 $0, $1, $2", []),
        ("ds_bpermute_b32 $0, $1, $2\ns_waitcnt lgkmcnt(0)", []),
        ("global_load_dwordx4 $0, $1, off sc0 sc1\n\ts_waitcnt vmcnt(0)", [(False, 1, 0, 0, 16, False, True)]),
        ("flat_store_short $0, $1 offset:0x10 ; half", [(True, 0, 16, 1, 2, False, False)]),
        ("ds_read_b64 $0, $2\nds_read_b64 $1, $2 offset:8", [(False, 2, at * 8, at, 8, True, False) for at in (0, 1)]),
        ("global_load_dword $0, $1, $2", None),
        ("global_atomic_add $0, $1, off", None),
        ("global_load_dword $0, $1, off\nv_not_b32 $0, $0", None),
    ],
)
def test_only_plain_accesses_and_waits_are_followed(text, accesses):
    assert accesses_in(text) == (accesses and [AssemblyAccess(*each) for each in accesses])


PIECES = st.sampled_from(
    ["global_load_dword", "ds_write_b8", "$0", "${1}", ",", "off", "offset:", "-", "08", " ", "\n"]
)


@given(st.lists(PIECES | st.text(max_size=3), max_size=12).map("".join))
def test_any_text_gives_at_most_an_access_for_each_line(text):
    assert len(accesses_in(text) or ()) <= text.count("\n") + 1
