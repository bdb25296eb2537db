"""The mandate editor: drafts, their forms, and the review before a grant."""
