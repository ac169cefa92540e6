"""The data of an analysis: reading it, and giving its columns roles and kinds."""

from .columns import Column, ColumnKind
from .reading import read_table
from .study import Study

__all__ = ["Column", "ColumnKind", "Study", "read_table"]
