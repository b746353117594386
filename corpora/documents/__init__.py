"""Text and markup extraction from documents, and from zip files and directories of them."""
