"""What pipeline stages have in common, which is what lets any chain of them be compiled."""

from synsift.methods.stages.columns import ColumnMapper, DropRare, document_counts

__all__ = ["ColumnMapper", "DropRare", "document_counts"]
