import io

import pandas as pd
import pytest

HEADER = "stimulus_a,stimulus_b,chose_a,chose_b,no_response\n"
# Phelps, Rand & Ryan 2006, figures 5 and 6.
PRINTED = """20nsf,,8,0,12 20+ch,,17,0,3 40nsf,,3,0,17 40+ch,,13,0,7
20+ch,20nsf,14,1,5 20nsf,whine,3,9,8 20+ch,whine,10,4,6 40+ch,40nsf,14,0,6
40nsf,whine,0,13,7 40+ch,whine,6,11,3 20nsf,40nsf,9,1, 20+ch,40+ch,14,1,"""


@pytest.fixture(scope="session")
def counts():
    """A table of counts from rows parted by spaces."""
    return lambda rows: pd.read_csv(io.StringIO(HEADER + "\n".join(rows.split())))


@pytest.fixture(scope="session")
def paper(counts):
    return counts(PRINTED)
