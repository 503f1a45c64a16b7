"""Names of the columns of an event stream that are neither variables nor scores."""

from seplimit.io.table_source import ENTRY_COLUMN as ENTRY_COLUMN

LABEL_COLUMN = "__label__"
WEIGHT_COLUMN = "__weight__"
GROUP_COLUMN = "__group__"
FILE_COLUMN = "__file__"
RESERVED_COLUMNS = (LABEL_COLUMN, WEIGHT_COLUMN, GROUP_COLUMN, FILE_COLUMN, ENTRY_COLUMN)
