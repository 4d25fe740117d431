"""How close a query is to unrelated text, which is the measure for how close it is to a hit.

A cosine of 0.3 is high for one query and ordinary for another, and differs again between models.
*Closeness* is how many standard deviations a cosine is above those of the sentences here.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from lore_notion.recall.embedder import Embedder, Vector

_UNRELATED = """\
The build fails when the compiler runs out of memory.
We moved the weekly planning meeting to Thursday mornings.
Log files are compressed after a week and deleted after a year.
A customer asked for the report to be sorted by surname.
The cache is cleared whenever the configuration changes.
New colleagues get a mentor for their first three months.
The button is hard to see on small screens.
Backups are tested by restoring one every quarter.
She walked to the station because it had stopped raining.
The library was replaced as nobody maintains it any more.
Dates are stored in one time zone and converted for display.
The supplier raised its prices at the start of the year.
A thread waits for ever if the lock is taken twice.
The contract must be signed by both parties before work starts.
Tests that need the network are run separately.
We painted the kitchen yellow last summer.
The parser rejects a file that ends without a newline.
Sales grew fastest in the northern region.
Only administrators may delete an account.
The sensor reads too high in direct sunlight.
Write the summary first, and keep the details for an appendix.
The scheduler starts each job at most once.
His team won the match in the final minute.
The spreadsheet has one row for each shipment.
An old version of the driver crashes on start.
Patients should not eat for six hours before the procedure.
The survey showed that most users never open the settings.
A branch is deleted once it has been merged.
The museum is closed on public holidays.
Large uploads are split into parts and sent in parallel.
The budget for next year has not been approved yet.
Thanks, that sounds like a good idea to me.
"""


def closeness_scale(embedder: Embedder, query: Vector) -> Callable[[float], float]:
    """Turns a cosine with the query into a closeness."""
    cosines = _unrelated(embedder) @ query
    mean, spread = float(cosines.mean()), float(cosines.std()) or 1
    return lambda cosine: (cosine - mean) / spread


@lru_cache(1)
def _unrelated(embedder: Embedder) -> Vector:
    prefix = embedder.model.passage_prefix
    return np.array([embedder.embed(prefix + text)[0] for text in _UNRELATED.splitlines()])
