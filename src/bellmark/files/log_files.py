"""Reading a log from a table."""

import pandas as pd

from bellmark.data.log_schema import Columns, log_schema, standard_log
from bellmark.files.byte_input import FilePath, about
from bellmark.files.tables import read_table


def read_log(path: FilePath, *, columns: Columns = None, sheet: str | None = None) -> pd.DataFrame:
    """Read a log of past steps from a table, for `estimate` or `learn`.

    Parameters
    ----------
    path : str or Path
        A table (.csv, .tsv, .xlsx or .parquet) with the columns state, action, and reward or cost. It may also have
        next_state, terminated, truncated, episode and date.
    columns : mapping, optional
        From those names to the file's own titles, as in {"state": ["age", "wear"], "reward": "profit"}, or to None
        where it has no such column.
    sheet : str, optional
        The sheet of a workbook. The default is the first that has the columns.

    Returns
    -------
    DataFrame
        The columns that matter, under the names above and indexed by line. Labels stay as they are written.

    Examples
    --------
    >>> import pandas as pd
    >>> bm.save(pd.DataFrame({"wear": ["low", "high"], "action": ["run", "mend"], "profit": [3, -5]}), "log.csv")
    >>> list(bm.read_log("log.csv", columns={"state": "wear", "reward": "profit"}).columns)
    ['state', 'action', 'reward']
    """
    schema = log_schema(columns)
    with about(path) as file:
        frame = read_table(file, schema, sheet)
        # The reader has already put our names in place of the titles.
        return standard_log(frame, schema._replace(titles=tuple((name, name) for name, _ in schema.titles)))
