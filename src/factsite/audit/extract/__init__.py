"""Extract text, links and passages from files of each supported type."""
