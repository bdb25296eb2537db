# An entry is a page's URL path, which takes the page's title, or `Label: destination`.

header:
  - /how-it-works/
  - /status/
  - /news/

# Without `sidebar`, the sidebar follows the directories under content/. To set the order:
#
# sidebar:
#   - /how-it-works/
#   - Guides:
#       - /guides/install/
#       - /guides/*
