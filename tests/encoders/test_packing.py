import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from metaclassify.encoders.packing import ROW_TOKENS, share_prefixes, shortened


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=80), min_size=1, max_size=30))
def test_each_end_sees_its_own_text_and_nothing_else(texts):
    seen = []
    for row in share_prefixes([shortened(text, ROW_TOKENS) for text in texts]):
        tokens, positions, bias = row.arrays()
        for (end,) in row.outputs:
            visible = np.flatnonzero(bias[0, end] == 0)
            assert positions[visible].tolist() == list(range(len(visible)))
            seen.append(tokens[visible].tolist())
    assert seen == [text if len(text) <= ROW_TOKENS else [*text[:63], text[-1]] for text in texts]


def test_a_common_beginning_is_laid_once():
    (row,) = share_prefixes([[1, 2, 3, 9], [1, 2, 4, 9]])
    assert row.tokens == [1, 2, 3, 9, 4, 9]
